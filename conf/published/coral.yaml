synsigns_gtsrb: {score: 86.9, network: "unconfirmed"}
office31: {score: 72.1, network: "AlexNet"}
"office31:amazon->webcam": {score: 66.4, network: "AlexNet"}
