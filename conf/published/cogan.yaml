mnist_usps: {score: 91.2, network: "LeNet, small protocol"}
usps_mnist: {score: 89.1, network: "LeNet, small protocol"}
