"""Readers, the uint8 store, source and target streams, and batch augmentation."""
