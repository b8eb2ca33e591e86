# Any other argument of Lightning's Trainer may be added.
accelerator: auto
devices: 1
precision: auto # the fastest that the hardware has instructions for
log_every_n_steps: 50
