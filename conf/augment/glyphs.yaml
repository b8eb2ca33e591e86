# Digits and characters: never mirrored. The keys are those of uda_lightning.data.augment.Augment.
source: {affine: 0.1, shift: 0.05, invert: 0.0}
target: {affine: 0.1, shift: 0.05}
strong: {affine: 0.25, shift: 0.1, invert: 0.5, cutout: 0.25}
