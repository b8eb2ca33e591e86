office31: {score: 77.2, network: "Inception-BN"}
"office31:amazon->webcam": {score: 75.4, network: "Inception-BN"}
