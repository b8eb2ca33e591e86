svhn_mnist: {score: 73.9, network: "its own CNN"}
mnist_usps: {score: 77.1, network: "LeNet, small protocol"}
usps_mnist: {score: 73.0, network: "LeNet, small protocol"}
syndigits_svhn: {score: 91.09, network: "its own CNN"}
synsigns_gtsrb: {score: 88.7, network: "its own CNN"}
"office31:amazon->webcam": {score: 73.0, network: "AlexNet"}
office31: {score: 82.2, network: "ResNet-50"}
"visda:train->validation": {score: 57.4, network: "ResNet-101"}
