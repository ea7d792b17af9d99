"""A phrase-based translator (Koehn et al. 2003), the baseline of the formality table.

A table trains it with the step `phrase_based:train` and opens it with `phrase_based:load`.
`python -m experiments.phrase_based` writes its n-best lists for `manyways rerank`.
"""

from .system import load, train

__all__ = ["load", "train"]
