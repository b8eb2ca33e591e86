# What `sweep.trials=N` searches. A method's config adds to these under its own top-level `search:`, or drops one
# with null. around(F) spans default/F to default*F on a log scale; Hydra's interval, range and choice work too.
optimizer:
  lr: around(5)
method:
  weight: around(10)
