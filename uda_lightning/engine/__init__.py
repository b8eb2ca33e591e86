"""What every method shares: updates, stages, precision, graph capture, DDP and checkpoints."""
