svhn_mnist: {score: 98.9, network: "DTN"}
usps_mnist: {score: 98.0, network: "LeNet"}
mnist_usps: {score: 97.9, network: "LeNet"}
office31: {score: 88.6, network: "ResNet-50"}
"visda:train->validation": {score: 82.9, network: "ResNet-101"}
