svhn_mnist: {score: 68.1, network: "LeNet"}
usps_mnist: {score: 66.5, network: "LeNet"}
mnist_usps: {score: 79.1, network: "LeNet"}
office31: {score: 69.3, network: "AlexNet"}
office_caltech: {score: 88.2, network: "AlexNet"}
