"""Losses, in plain torch, usable on their own."""
