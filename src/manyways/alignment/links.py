"""Word links in both directions, and the ways of combining them."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


class Links:
    """Every mask is (B, M, N): pair, source word, target word."""

    def __init__(self, forward: Mask, backward: Mask) -> None:
        self.forward = forward  # at most one link for each target word
        self.backward = backward  # at most one for each source word
        self.intersection = forward & backward
        self.union = forward | backward

    @cached_property
    def grown(self) -> Mask:
        """Grow-diag-final-and (Koehn et al. 2003), adding each round's links all at once."""
        links = self.intersection.copy()
        while True:
            free_source, free_target = _unlinked(links)
            added = self.union & _beside(links) & (free_source | free_target)
            if not added.any():
                break
            links |= added
        for direction in (self.forward, self.backward):
            free_source, free_target = _unlinked(links)
            links |= direction & free_source & free_target
        return links


def _unlinked(links: Mask) -> tuple[Mask, Mask]:
    return ~np.any(links, 2, keepdims=True), ~np.any(links, 1, keepdims=True)


def _beside(links: Mask) -> Mask:
    """Spread each link to its eight neighbours."""
    tall = links.copy()
    tall[:, 1:] |= links[:, :-1]
    tall[:, :-1] |= links[:, 1:]
    wide = tall.copy()
    wide[:, :, 1:] |= tall[:, :, :-1]
    wide[:, :, :-1] |= tall[:, :, 1:]
    return wide
