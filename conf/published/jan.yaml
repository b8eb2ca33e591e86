office31: {score: 84.3, network: "ResNet-50"}
