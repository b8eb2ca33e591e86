# @package _global_
# RTN without its residual. Published: 72.9 over the six tasks.
defaults: [paper/rtn_office31, _self_]

method: {residual: false}
