svhn_mnist: {score: 71.1, network: "unconfirmed"}
synsigns_gtsrb: {score: 91.1, network: "unconfirmed"}
office31: {score: 80.4, network: "ResNet-50"}
office_caltech: {score: 90.1, network: "AlexNet"}
visda: {score: 61.1, network: "ResNet-101"}
