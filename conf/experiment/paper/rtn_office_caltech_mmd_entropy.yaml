# @package _global_
# RTN without its residual.
defaults: [paper/rtn_office_caltech, _self_]

method: {residual: false}
