svhn_mnist: {score: 82.7, network: "DANN's CNN"}
syndigits_svhn: {score: 91.2, network: "DANN's CNN"}
synsigns_gtsrb: {score: 93.1, network: "DANN's CNN"}
