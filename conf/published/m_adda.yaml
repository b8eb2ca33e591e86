mnist_usps: {score: 98.1, network: "LeNet"}
usps_mnist: {score: 98.3, network: "LeNet"}
