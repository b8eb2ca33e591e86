# The usual augmentation of domain generalization papers: mild crops and strong changes of colour.
source: {crop: 0.2, flip: true, jitter: 0.4, grey: 0.2}
target: {crop: 0.2, flip: true}
strong: {crop: 0.5, flip: true, affine: 0.15, jitter: 0.4, grey: 0.2, blur: 0.3, cutout: 0.3}
