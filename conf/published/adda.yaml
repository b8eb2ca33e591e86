svhn_mnist: {score: 76.0, network: "LeNet"}
mnist_usps: {score: 89.4, network: "LeNet, small protocol"}
usps_mnist: {score: 90.1, network: "LeNet, small protocol"}
office31: {score: 82.9, network: "ResNet-50"}
