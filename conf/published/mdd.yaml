office31: {score: 88.9, network: "ResNet-50"}
