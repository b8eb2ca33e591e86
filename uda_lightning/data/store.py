"""Decoded images, in memory or in a memory-mapped cache file."""

import numpy as np


class Store:
    """An array of equally shaped images (or features), and a key that changes whenever they do."""

    def __init__(self, array: np.ndarray, key: str) -> None:
        self.array, self.key = array, key
        self.shape, self.dtype = array.shape, array.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def take(self, rows: np.ndarray) -> np.ndarray:
        return self.array[rows]
