# For W&B Sweeps: `wandb sweep THIS_FILE`, then the `wandb agent` command that it prints, on each machine.
# Each parameter is a key of uda-train.
program: uda-train
command: ["${env}", "${program}", logger=wandb, "${args_no_hyphens}"]
method: bayes
run_cap: 30
metric: {name: label_free/class_ami, goal: maximize}
parameters:
  method: {value: dann}
  data: {value: fonts_optdigits}
  optimizer.lr: {distribution: log_uniform_values, min: 4.0e-4, max: 1.0e-2}
  method.weight: {distribution: log_uniform_values, min: 0.1, max: 10.0}
