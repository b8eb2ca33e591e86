office31: {score: 89.4, network: "ResNet-50"}
"visda:train->validation": {score: 78.8, network: "ResNet-101"}
