usps_mnist: {score: 67.3, network: "LeNet"}
mnist_usps: {score: 60.7, network: "LeNet"}
"office31:amazon->webcam": {score: 63.0, network: "AlexNet"}
