# @package _global_
# RTN with its MMD alone. Published: 72.1 over the six tasks.
defaults: [paper/rtn_office31, _self_]

method: {entropy_weight: 0.0, residual: false}
