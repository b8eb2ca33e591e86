office31: {score: 87.7, network: "ResNet-50"}
