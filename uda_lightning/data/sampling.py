"""Sample order as a function of the step, so that resuming needs no saved sampler."""

import numpy as np


class Order:
    """An endless shuffle of `count` samples. With `groups`, the groups take turns, so batches are balanced."""

    def __init__(self, count: int, seed: list[int], groups: np.ndarray | None = None) -> None:
        self.count, self.seed, self.groups = count, seed, groups
        self._epoch, self._shuffled = -1, np.empty(0, np.int64)

    def at(self, positions: np.ndarray) -> np.ndarray:
        epochs, offsets = np.divmod(positions, self.count)
        samples = np.empty_like(positions)
        for epoch in np.unique(epochs):
            samples[epochs == epoch] = self._shuffle(int(epoch))[offsets[epochs == epoch]]
        return samples

    def _shuffle(self, epoch: int) -> np.ndarray:
        if epoch != self._epoch:
            random = np.random.default_rng([*self.seed, epoch])
            self._epoch = epoch
            if self.groups is None:
                self._shuffled = random.permutation(self.count)
            else:
                members = [np.flatnonzero(self.groups == group) for group in random.permutation(np.unique(self.groups))]
                turns = -(-self.count // len(members))
                self._shuffled = np.stack([np.resize(random.permutation(rows), turns) for rows in members], 1).ravel()
        return self._shuffled
