source: {crop: 0.7, flip: true}
target: {crop: 0.7, flip: true}
strong: {crop: 0.8, flip: true, affine: 0.15, jitter: 0.4, grey: 0.2, blur: 0.3, cutout: 0.3}
