svhn_mnist: {score: 98.9, network: "its own CNN"}
mnist_usps: {score: 98.1, network: "its own CNN"}
usps_mnist: {score: 97.1, network: "its own CNN"}
synsigns_gtsrb: {score: 98.6, network: "its own CNN"}
"visda:train->validation": {score: 76.4, network: "ResNet-101"}
