# For characters of unknown shape, polarity, sharpness and surroundings.
source: {affine: 0.12, shift: 0.05, warp: 0.1, clutter: 0.3, invert: 0.5, blur: 0.3, texture: 0.3, grain: 0.15}
target: {affine: 0.1, shift: 0.05}
strong: {affine: 0.25, shift: 0.1, warp: 0.1, invert: 0.5, cutout: 0.25, texture: 0.2, grain: 0.12}
