"""A small network that finds errors of a word or two in a frozen encoder's vectors.

It learns pairwise word interactions from synthetic divergences, as in Vyas, Niu and Carpuat
(2018). The same weights read both sides, so it needs to know neither language.

Shapes use B for pairs, L for the encoder's layers, T and U for the subwords of this side and of
the other, W for words and D for the encoder's width.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import gelu
from torch.nn.utils.rnn import pad_sequence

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

_LAYERS = 1 + len(DEPTHS)
_HEADS = 2
_CONTEXTUAL, _LEXICAL, _SENTENCE, _MATCH, _HIDDEN = 80, 32, 16, 48, 96  # widths
_MEASURES = 9 * _LAYERS + 4
_SHARPNESS = 20  # turns cosines into logits
_LONGEST = 100  # subwords; training had few longer texts
_NEVER = -1e4


class TextBatch(NamedTuple):
    """One side of some pairs."""

    sentences: Tensor  # (B, D)
    tokens: Tensor  # (B, L, T, D), zero where padded
    mask: Tensor  # (B, T)
    shares: Tensor  # (B, W, T): each word's row sums to 1, and a padded word's to 0

    @classmethod
    def of(cls, texts: Sequence[Encoded], words: Sequence[Sequence[Span]]) -> Self:
        tokens = pad_sequence([one.tokens.transpose(0, 1) for one in texts], batch_first=True)
        shares = np.zeros((len(texts), max(map(len, words)), tokens.size(1)), dtype=np.float32)
        for row, text, spans in zip(shares, texts, words, strict=True):
            row[: len(spans), : len(text.spans)] = subword_shares(spans, text.spans)
        mask = np.arange(tokens.size(1)) < np.array([[len(one.spans)] for one in texts])
        arrays = (torch.from_numpy(array).to(tokens.device) for array in (mask, shares))
        return cls(torch.stack([one.sentence for one in texts]), tokens.transpose(1, 2), *arrays)


def subword_shares(words: Sequence[Span], subwords: Sequence[Span]) -> NDArray[np.float32]:
    """(W, T): the weights that average over each word's subwords."""
    word, subword = np.array(words)[:, None], np.array(subwords)[None]
    overlaps = (subword[..., 0] < word[..., 1]) & (word[..., 0] < subword[..., 1])
    shares = overlaps.astype(np.float32)
    shares[~shares.any(1)] = 1  # the tokenizer drops some characters
    return shares / shares.sum(1, keepdims=True)


class Logits(NamedTuple):
    source: Tensor  # (B, W, outputs): `WRONG`, `MARKED`, then one for each kind
    target: Tensor
    apart: Tensor  # (B,): the sides are unrelated, or one has a whole clause more

    @property
    def wrong(self) -> Tensor:
        """(B,): some word is wrong. The odds of rare events add up."""
        return torch.cat([self.source, self.target], 1)[..., WRONG].logsumexp(1)

    def of_pair(self, row: int, source_words: int, target_words: int) -> list[Tensor]:
        return [self.source[row, :source_words], self.target[row, :target_words], self.apart[row]]


class WordErrorNetwork(nn.Module):
    def __init__(self, width: int = 768, dropout: float = 0.0) -> None:
        super().__init__()
        vector = _CONTEXTUAL + _LEXICAL
        self.contextual = nn.Linear(width, _CONTEXTUAL)
        self.lexical = nn.Linear(width, _LEXICAL)
        self.sentence = nn.Linear(width, _SENTENCE)
        # One head starts with the lower layers, which match words, and one with the upper.
        self.layer_weights = nn.Parameter(torch.tensor([[2, 4, 3, 1, 0], [0, 0, 3, 3, 4]]) / 10)
        self.standardise = nn.BatchNorm1d(_MEASURES, affine=False)
        self.match = nn.Linear(_MEASURES, _MATCH)
        self.compare = nn.Linear(3 * vector + _MATCH + _SENTENCE, _HIDDEN)
        self.align = nn.Linear(_HIDDEN + _MATCH, _HIDDEN)
        self.neighbours = nn.Conv1d(_HIDDEN, _HIDDEN, 5, padding=2, groups=4)
        self.whole = nn.Linear(4 * _HIDDEN, _HIDDEN)
        self.words = nn.Sequential(
            nn.LayerNorm(_HIDDEN),
            nn.Linear(_HIDDEN, _HIDDEN),
            nn.GELU(),
            nn.Linear(_HIDDEN, 2 + len(KINDS)),
        )
        self.pair = nn.Sequential(nn.Linear(4 * _HIDDEN, 32), nn.GELU(), nn.Linear(32, 1))
        self.dropout = nn.Dropout(dropout)
        self.register_buffer("format_version", torch.tensor(FORMAT_VERSION))

    def forward(self, source: TextBatch, target: TextBatch) -> Logits:
        sides, grid = (source, target), source.tokens @ target.tokens.mT  # (B, L, T, U)
        grids = grid, grid.mT
        vectors = [self._project(side.tokens) for side in sides]
        states, attentions = [], []
        for own, other in ((0, 1), (1, 0)):
            ours, theirs = sides[own], sides[other]
            logits = torch.einsum("hl,bltu->bhtu", _SHARPNESS * self.layer_weights, grids[own])
            attention = logits.masked_fill(~theirs.mask[:, None, None], _NEVER).softmax(-1)
            attentions.append(attention.mean(1))  # (B, T, U)
            measures = _measures(ours, theirs, grids[own], attentions[-1])
            measures[ours.mask] = self.standardise(measures[ours.mask])
            match = gelu(self.match(measures))
            aligned = attentions[-1] @ vectors[other]
            gist = self.sentence((ours.sentences - theirs.sentences) * ours.tokens.size(-1) ** 0.5)
            interactions = [vectors[own], vectors[own] - aligned, vectors[own] * aligned]
            features = [*interactions, match, gist[:, None].expand(-1, match.size(1), -1)]
            states.append((gelu(self.compare(torch.cat(features, -1))), match))

        # Each word now hears from its counterpart, its neighbours and both whole sentences.
        pooled = [_pool(state, side.mask) for (state, _), side in zip(states, sides, strict=True)]
        words, apart = [], []
        for own, other in ((0, 1), (1, 0)):
            (state, match), shares = states[own], sides[own].shares
            heard = self.align(torch.cat([attentions[own] @ states[other][0], match], -1))
            state = shares @ (state + gelu(heard))  # (B, W, hidden)
            both = torch.cat([pooled[own], pooled[other]], -1)
            state = state + gelu(self.neighbours(state.mT).mT + self.whole(both)[:, None])
            words.append(self.words(self.dropout(state)).masked_fill(~shares.any(-1, True), _NEVER))
            apart.append(self.pair(both)[:, 0])
        return Logits(words[0], words[1], apart[0] + apart[1])

    def _project(self, tokens: Tensor) -> Tensor:
        scale = tokens.size(-1) ** 0.5
        upper, lower = tokens[:, 2] + tokens[:, 4], tokens[:, 0] + tokens[:, 1]
        return self.dropout(
            torch.cat([self.contextual(upper), self.lexical(lower)], -1) * scale / 2
        )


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


def _measures(ours: TextBatch, theirs: TextBatch, grid: Tensor, attention: Tensor) -> Tensor:
    """(B, T, measures): how well each subword is matched in each layer, and the sentence is."""
    lengths = [side.mask.sum(1)[:, None, None] for side in (ours, theirs)]
    real = ours.mask[:, None, :, None] & theirs.mask[:, None, None]
    cosines = grid.masked_fill(~real, -1)
    (best, closest), their_best = cosines.max(3), cosines.amax(2)
    # A word with no counterpart still has a closest subword, but that one is already taken.
    gap = their_best.gather(2, closest) - best
    claimed = ((_SHARPNESS * cosines).softmax(2) * real).sum(3)
    centre = ours.tokens.sum(2, keepdim=True) / lengths[0][..., None]
    own_mean, their_mean = (ours.tokens * centre).sum(-1), grid.sum(3) / lengths[1]
    usual = (best * ours.mask[:, None]).sum(2, keepdim=True) / lengths[0]
    their_usual = (their_best * theirs.mask[:, None]).sum(2, keepdim=True) / lengths[1]
    attended = (grid * attention[:, None]).sum(3)
    by_layer = [best, gap, claimed.log1p(), attended, best - their_mean, own_mean - their_mean]
    by_layer += [best - usual, usual, their_usual]
    cosine = (ours.sentences * theirs.sentences).sum(1)[:, None, None]
    size, ratio = lengths[0].clamp(max=_LONGEST).log(), (lengths[0] / lengths[1]).log()
    others = [cosine, size, ratio, attention.amax(2)[:, None]]
    columns = [one.expand(-1, -1, grid.size(2)) for one in by_layer + others]
    return torch.cat(columns, 1).mT.contiguous()


def _pool(states: Tensor, mask: Tensor) -> Tensor:
    """Return each row's mean and maximum."""
    real = states * mask[..., None]
    return torch.cat([real.sum(1) / mask.sum(1, keepdim=True), real.amax(1).clamp(min=0)], -1)
