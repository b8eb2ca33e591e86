# For characters of unknown polarity, sharpness and surroundings.
source: {affine: 0.12, shift: 0.05, clutter: 0.3, invert: 0.5, blur: 0.3, texture: 0.3}
target: {affine: 0.1, shift: 0.05}
strong: {affine: 0.25, shift: 0.1, invert: 0.5, cutout: 0.25, texture: 0.2}
