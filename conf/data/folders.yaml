# @package _global_
defaults:
  - override /backbone: auto

data:
  _target_: uda_lightning.data.readers.folders.read_folders
  source: null # class folders, a list or CSV file, a built-in dataset's name, or `fonts`
  target: ??? # any folder of images
  target_labels: null # a CSV file or class folders; for scoring only
  holdout: 0.1 # share of the source kept for validation
  characters: null # with source=fonts
  fonts: null
  paths: [source, target, target_labels, fonts] # made absolute in the run's config
