svhn_mnist: {score: 96.7, network: "its own CNN"}
mnist_usps: {score: 95.7, network: "its own CNN"}
usps_mnist: {score: 96.4, network: "its own CNN"}
