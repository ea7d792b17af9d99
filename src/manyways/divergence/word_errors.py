"""A small network that finds errors of a word or two in a frozen encoder's vectors.

It learns pairwise word interactions from synthetic divergences, as in Vyas, Niu and Carpuat
(2018). The same weights read both sides, so it needs to know neither language.

Shapes use B for pairs, L for the encoder's layers, T and U for the subwords of this side and of
the other, W for words and D for the encoder's width.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import gelu

from manyways.divergence.detectors.state import State
from manyways.divergence.encoder import DEPTHS, Encoded
from manyways.errors import InputError
from manyways.text.words import Span

FORMAT_VERSION = 1  # of the weights, which a saved detector holds too

# The outputs for a word.
WRONG = 0  # it changes the meaning, or has no counterpart
MARKED = 1  # a professional rater would mark it, for any reason
KIND = slice(2, None)
KINDS = ("unmatched", "negation", "opposite", "word", "name", "grammar")

_CONTEXTUAL, _LEXICAL, _GIST, _MATCH, _HIDDEN = 80, 32, 16, 64, 96  # widths
_MEASURES = 9 * (1 + len(DEPTHS)) + 4
_ALIGNING = (0.1, 0.2, 0.3, 0.2, 0.2)  # each layer's share in the soft alignment
_SHARPNESS = 25  # turns cosines into logits
_LONGEST = 100  # subwords; training had few longer texts
_NEVER = -1e4


class Interactions(NamedTuple):
    """One side of some pairs, seen against the other. Nothing in it is learnt."""

    vectors: Tensor  # (B, T, 2 D): of the upper layers, then of the lower ones
    measures: Tensor  # (B, T, measures): how well each subword is matched
    alignment: Tensor  # (B, T, U): each row sums to 1
    shares: Tensor  # (B, W, T): each word's row sums to 1, and a padded word's to 0
    gist: Tensor  # (B, D): this side's sentence vector less the other's
    mask: Tensor  # (B, T)


def interact(
    pairs: Sequence[Sequence[Encoded]], words: Sequence[Sequence[Sequence[Span]]]
) -> tuple[Interactions, Interactions]:
    """Each pair has a source and a target, and `words` has the words of both."""
    tokens, masks, shares, sentences = [], [], [], []
    for side in (0, 1):
        texts = [pair[side] for pair in pairs]
        tokens.append(padded := _pad_tokens(texts))
        mask = np.arange(padded.size(2)) < np.array([[len(one.spans)] for one in texts])
        weights = np.zeros((len(texts), max(len(w[side]) for w in words), mask.shape[1]), "float32")
        for row, text, spans in zip(weights, texts, words, strict=True):
            row[: len(spans[side]), : len(text.spans)] = subword_shares(spans[side], text.spans)
        masks.append(torch.from_numpy(mask).to(padded.device, non_blocking=True))
        shares.append(torch.from_numpy(weights).to(padded.device, non_blocking=True))
        sentences.append(torch.stack([one.sentence for one in texts]))
    grid = tokens[0] @ tokens[1].mT  # (B, L, T, U)
    cosine = (sentences[0] * sentences[1]).sum(1)

    def seen_from(own: int, grid: Tensor) -> Interactions:
        mask, their_mask, layers = masks[own], masks[1 - own], tokens[own].unbind(1)
        mixed = torch.stack([share * grid[:, at] for at, share in enumerate(_ALIGNING)]).sum(0)
        alignment = (_SHARPNESS * mixed).masked_fill(~their_mask[:, None], _NEVER).softmax(-1)
        measures = _measures(tokens[own], mask, their_mask, grid, alignment, cosine)
        vectors = torch.cat([layers[2] + layers[4], layers[0] + layers[1]], -1)
        gist = sentences[own] - sentences[1 - own]
        return Interactions(vectors, measures, alignment, shares[own], gist, mask)

    return seen_from(0, grid), seen_from(1, grid.mT)


def _pad_tokens(texts: Sequence[Encoded]) -> Tensor:
    """(B, L, T, D), in that order in memory, or each product would first copy it."""
    layers, _, width = (first := texts[0].tokens).shape
    padded = first.new_zeros(len(texts), layers, max(len(one.spans) for one in texts), width)
    for row, one in zip(padded, texts, strict=True):
        row[:, : len(one.spans)] = one.tokens
    return padded


def subword_shares(words: Sequence[Span], subwords: Sequence[Span]) -> NDArray[np.float32]:
    """(W, T): the weights that average over each word's subwords."""
    word, subword = np.array(words)[:, None], np.array(subwords)[None]
    overlaps = (subword[..., 0] < word[..., 1]) & (word[..., 0] < subword[..., 1])
    shares = overlaps.astype(np.float32)
    shares[~shares.any(1)] = 1  # the tokenizer drops some characters
    return shares / shares.sum(1, keepdims=True)


def _measures(
    tokens: Tensor,
    mask: Tensor,
    their_mask: Tensor,
    grid: Tensor,
    alignment: Tensor,
    cosine: Tensor,
) -> Tensor:
    length, their_length = (one.sum(1)[:, None, None] for one in (mask, their_mask))
    real = mask[:, None, :, None] & their_mask[:, None, None]
    cosines = grid.masked_fill(~real, -1)
    (best, closest), their_best = cosines.max(3), cosines.amax(2)
    usual = (best * mask[:, None]).sum(2, keepdim=True) / length
    own_mean = (tokens.sum(2, keepdim=True) @ tokens.mT)[:, :, 0] / length
    their_mean = grid.sum(3) / their_length
    columns = [  # (B, L, T), or 1 for any of them
        best,
        # A word with no counterpart still has a closest subword, but that one is already taken.
        their_best.gather(2, closest) - best,
        ((_SHARPNESS * cosines).softmax(2) * real).sum(3).log1p(),  # how many choose this one
        (grid * alignment[:, None]).sum(3),
        best - their_mean,
        own_mean - their_mean,
        # In a free translation, or a distant language, every word matches less well.
        best - usual,
        usual,
        (their_best * their_mask[:, None]).sum(2, keepdim=True) / their_length,
        cosine[:, None, None],
        length.clamp(max=_LONGEST).log(),
        (length / their_length).log(),
        alignment.amax(2)[:, None],
    ]
    return torch.cat([one.expand(-1, -1, grid.size(2)) for one in columns], 1).mT


class Logits(NamedTuple):
    source: Tensor  # (B, W, outputs): `WRONG`, `MARKED`, then one for each kind
    target: Tensor
    apart: Tensor  # (B,): the sides are unrelated, or one has a whole clause more
    grave: Tensor  # (B,): a rater would find a major or critical error

    @property
    def wrong(self) -> Tensor:
        """(B,): some word is wrong. The odds of rare events add up."""
        return torch.cat([self.source, self.target], 1)[..., WRONG].logsumexp(1)

    def of_pair(self, row: int, source_words: int, target_words: int) -> list[Tensor]:
        words = self.source[row, :source_words], self.target[row, :target_words]
        return [*words, self.apart[row], self.grave[row]]


class WordErrorNetwork(nn.Module):
    def __init__(self, width: int = 768, dropout: float = 0.0) -> None:
        super().__init__()
        self.contextual = nn.Linear(width, _CONTEXTUAL)
        self.lexical = nn.Linear(width, _LEXICAL)
        self.gist = nn.Linear(width, _GIST)
        self.match = nn.Linear(_MEASURES, _MATCH)
        self.compare = nn.Linear(3 * (_CONTEXTUAL + _LEXICAL) + _MATCH + _GIST, _HIDDEN)
        self.align = nn.Linear(_HIDDEN + _MATCH, _HIDDEN)
        self.neighbours = nn.Conv1d(_HIDDEN, _HIDDEN, 3, padding=1)
        self.whole = nn.Linear(4 * _HIDDEN, _HIDDEN)
        self.words = nn.Sequential(
            nn.LayerNorm(_HIDDEN),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, 2 + len(KINDS)),
        )
        self.pair = nn.Sequential(nn.Linear(4 * _HIDDEN, 48), nn.GELU(), nn.Linear(48, 2))
        self.dropout = nn.Dropout(dropout)
        # Training sets these to the measures' means and deviations.
        self.centre, self.spread = (nn.Buffer(torch.ones(_MEASURES)) for _ in range(2))
        self.format_version = nn.Buffer(torch.tensor(FORMAT_VERSION))

    def forward(self, source: Interactions, target: Interactions) -> Logits:
        sides, scale = (source, target), source.gist.size(1) ** 0.5 / 4
        vectors = []
        for side in sides:
            upper, lower = side.vectors.chunk(2, -1)
            projected = torch.cat([self.contextual(upper), self.lexical(lower)], -1)
            # Whole subwords are dropped too, so that no word is doubted for what it is.
            kept = self.dropout(torch.ones_like(side.mask[..., None], dtype=projected.dtype))
            vectors.append(self.dropout(projected) * (scale * kept))

        # Each subword is compared with what it is aligned to.
        states, matches, pooled = [], [], []
        for side, own, other in zip(sides, vectors, vectors[::-1], strict=True):
            matches.append(gelu(self.match((side.measures - self.centre) / self.spread)))
            aligned = side.alignment @ other
            gist = self.gist(scale * side.gist)[:, None].expand(-1, own.size(1), -1)
            features = [own, own - aligned, own * aligned, matches[-1], gist]
            states.append(gelu(self.compare(torch.cat(features, -1))))
            pooled.append(_pool(states[-1], side.mask))

        # Each word then hears from its counterpart, its neighbours and both whole sentences.
        words, pairs = [], []
        for own, side in enumerate(sides):
            heard = self.align(torch.cat([side.alignment @ states[1 - own], matches[own]], -1))
            state = side.shares @ (states[own] + gelu(heard))  # (B, W, hidden)
            both = torch.cat([pooled[own], pooled[1 - own]], -1)
            state = state + gelu(self.neighbours(state.mT).mT + self.whole(both)[:, None])
            words.append(self.words(state).masked_fill(~side.shares.any(-1, True), _NEVER))
            pairs.append(self.pair(both))
        return Logits(words[0], words[1], *(pairs[0] + pairs[1]).unbind(1))


def _pool(states: Tensor, mask: Tensor) -> Tensor:
    """Return each row's mean and maximum."""
    real = states * mask[..., None]
    return torch.cat([real.sum(1) / mask.sum(1, keepdim=True), real.amax(1).clamp(min=0)], -1)


def save_network(network: WordErrorNetwork, path: Path) -> None:
    safetensors.torch.save_file(network.state_dict(), path)


def open_network(state: State) -> WordErrorNetwork:
    if (version := int(state["format_version"])) != FORMAT_VERSION:
        raise InputError(
            f"The detector's network has format {version}, and this manyways reads "
            f"{FORMAT_VERSION}. Upgrade manyways, or save the detector again."
        )
    network = WordErrorNetwork(state["contextual.weight"].shape[1])
    network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    return network.eval()
