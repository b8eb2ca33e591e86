svhn_mnist: {score: 90.4, network: "DTN"}
usps_mnist: {score: 96.5, network: "LeNet"}
mnist_usps: {score: 95.6, network: "LeNet"}
gta5_cityscapes: {score: 39.5, network: "DRN-26"}
