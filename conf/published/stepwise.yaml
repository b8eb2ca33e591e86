svhn_mnist: {score: 78.8, network: "LeNet, from its easy and hard rows"}
mnist_usps: {score: 89.2, network: "LeNet, small protocol, from its easy and hard rows"}
usps_mnist: {score: 92.0, network: "LeNet, small protocol, from its easy and hard rows"}
synsigns_gtsrb: {score: 90.6, network: "its own CNN, from its easy and hard rows"}
cifar_stl: {score: 57.9, network: "its own CNN, from its easy and hard rows"}
