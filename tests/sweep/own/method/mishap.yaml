# @package _global_
method:
  _target_: mishaps.Mishap
  kind: none

search:
  optimizer: {lr: "choice(0.001,0.002)"}
