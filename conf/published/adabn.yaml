office31: {score: 76.7, network: "Inception-BN"}
"office31:amazon->webcam": {score: 74.2, network: "Inception-BN"}
