pacs: {score: 88.63, network: "ResNet-50"}
office_home: {score: 65.75, network: "ResNet-18"}
