svhn_mnist: {score: 96.2, network: "its own CNN"}
mnist_usps: {score: 96.5, network: "its own CNN"}
usps_mnist: {score: 94.1, network: "its own CNN"}
synsigns_gtsrb: {score: 94.4, network: "its own CNN"}
"visda:train->validation": {score: 71.9, network: "ResNet-101"}
gta5_cityscapes: {score: 39.7, network: "DRN-105"}
synthia_cityscapes: {score: 37.3, network: "DRN-105"}
