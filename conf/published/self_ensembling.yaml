usps_mnist: {score: 99.54, network: "its own CNN"}
mnist_usps: {score: 98.26, network: "its own CNN"}
cifar_stl: {score: 80.09, network: "its own CNN"}
synsigns_gtsrb: {score: 99.37, network: "its own CNN"}
