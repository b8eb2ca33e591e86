"""Unsupervised domain adaptation for images."""
