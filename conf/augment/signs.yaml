# Small colour photos whose colours and handedness carry meaning.
source: {affine: 0.08, shift: 0.05, warp: 0.06, stroke: 0.7}
target: {affine: 0.08, shift: 0.05}
# No noise: it would drown the dark images.
strong: {affine: 0.15, shift: 0.08, warp: 0.04, jitter: 0.4, gamma: 0.6, shade: 0.5, blur: 0.3, cutout: 0.2}
