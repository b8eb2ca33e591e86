# Small colour photos whose colours and handedness carry meaning.
source: {affine: 0.08, shift: 0.05}
target: {affine: 0.08, shift: 0.05}
strong: {affine: 0.15, shift: 0.08, jitter: 0.4, gamma: 0.6, shade: 0.5, blur: 0.3, noise: 0.03, cutout: 0.2}
