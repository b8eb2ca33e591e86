svhn_mnist: {score: 99.4, network: "its own CNN"}
mnist_svhn: {score: 76.5, network: "its own CNN"}
syndigits_svhn: {score: 96.2, network: "its own CNN"}
synsigns_gtsrb: {score: 99.6, network: "its own CNN"}
