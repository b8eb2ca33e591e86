# @package _global_
# RTN with its MMD alone.
defaults: [paper/rtn_office_caltech, _self_]

method: {entropy_weight: 0.0, residual: false}
