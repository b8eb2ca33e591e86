office31: {score: 73.7, network: "AlexNet"}
"office31:amazon->webcam": {score: 73.3, network: "AlexNet"}
office_caltech: {score: 93.4, network: "AlexNet"}
