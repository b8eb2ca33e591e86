"""Hydra config groups; installed as `uda_lightning.conf`."""
