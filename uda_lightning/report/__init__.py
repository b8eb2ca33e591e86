"""Figures and pages, shared by HTML reports, W&B and notebooks."""
