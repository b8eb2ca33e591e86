# For a grey source and a target in colour: each source image gets an ink and a ground of random colours.
defaults: [varied_glyphs, _self_]

source: {tint: 1.0, invert: 0.0, texture: 0.15}
