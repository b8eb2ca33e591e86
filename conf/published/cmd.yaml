"office31:amazon->webcam": {score: 77.0, network: "frozen VGG16"}
