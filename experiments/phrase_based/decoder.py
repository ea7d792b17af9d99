"""Stack decoding with future costs and recombination (Koehn 2004), and exact n-best lists.

Stack k holds the hypotheses that cover k source words. Each stack is filled in one go, as arrays.
Shapes use N for source words, S for their spans, H for hypotheses, A for arcs and F for features.
"""

import heapq
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from manyways.batches import Indices
from manyways.corpus.aligner import Mask, Values
from manyways.corpus.bitext import PADDING
from manyways.corpus.language_model import END, START, UNKNOWN, EncodedTexts, KneserNey

from .phrases import (
    DISCONTINUOUS,
    MAX_LENGTH,
    MAX_TRANSLATIONS,
    MONOTONE,
    SWAP,
    PhraseTable,
    hash_rows,
)

ORDER = 4  # of the language model

# The features under Moses's names, each with the weights from which tuning starts.
FEATURES = {
    "TranslationModel0": (0.2, 0.2, 0.2, 0.2),
    "WordPenalty0": (-1.0,),  # the value is minus the number of words
    "PhrasePenalty0": (0.2,),
    "UnknownWordPenalty0": (3.0,),
    "LM0": (0.5,),
    "Distortion0": (0.3,),
    "LexicalReordering0": (0.3, 0.3, 0.3),
}
INITIAL_WEIGHTS = np.concatenate(list(FEATURES.values()))
_WORDS, _PHRASES, _UNKNOWN, _LM, _DISTORTION, _ORIENTATIONS = range(4, 10)

_ARCS_IN_A_BEAM = 10  # extensions that the language model scores, for each place in a stack


class Hypothesis(NamedTuple):
    words: tuple[int, ...]
    features: Values  # (F,)


class _Options(NamedTuple):
    """The translations of a sentence's spans, as (S, MAX_TRANSLATIONS, ...) with padding."""

    starts: Indices  # (S,)
    ends: Indices  # (S,)
    words: Indices
    features: Values  # those that depend on no neighbour
    orientations: Values
    estimates: Values  # the score with the language model out of context; -inf for padding


class _States(NamedTuple):
    """All that the rest of a translation depends on, and the best score of reaching it."""

    covered: Mask  # (H, N)
    starts: Indices  # of the last span translated
    ends: Indices
    contexts: Indices  # (H, ORDER - 1): the last words
    scores: Values
    futures: Values  # the estimate for the words left
    nodes: Indices  # their numbers in the search graph


class _Arcs(NamedTuple):
    """Edges of the search graph. Those into one node are adjacent, the best first."""

    heads: Indices
    tails: Indices
    words: Indices  # (A, MAX_LENGTH)
    features: Values  # (A, F)
    scores: Values  # of the best path that ends with the arc


@dataclass(frozen=True)
class Decoder:
    table: PhraseTable
    language_model: KneserNey
    vocabulary_size: int  # a word with a higher id is unknown, and is copied
    weights: Values
    beam: int = 50
    distortion_limit: int = 6

    def decode(self, source: list[int], count: int) -> list[Hypothesis]:
        """Return the best `count` different translations in the search graph, best first."""
        if not source:
            return [Hypothesis((), np.zeros_like(self.weights))]
        options = self._options(np.array(source))
        futures = _future_scores(options, len(source))
        zero = np.zeros(1, np.int64)
        context = np.array([[END] * (ORDER - 2) + [START]])
        covered = np.zeros((1, len(source)), np.bool_)
        stacks = [_States(covered, zero, zero, context, np.zeros(1), futures[:1, -1], zero)]
        graph = []
        for size in range(1, len(source) + 1):
            earlier = _States(*map(np.concatenate, zip(*stacks[-MAX_LENGTH:], strict=True)))
            stack, arcs = self._fill(size, earlier, options, futures)
            stacks.append(stack)
            graph.append(arcs)
        return _best_paths(_Arcs(*map(np.concatenate, zip(*graph, strict=True))), count)

    def _options(self, source: Indices) -> _Options:
        windows = [sliding_window_view(source, n + 1) for n in range(min(MAX_LENGTH, len(source)))]
        starts = np.concatenate([np.arange(len(one)) for one in windows])
        ends = starts + np.concatenate([np.full(*one.shape) for one in windows])
        first, last = self.table.rows_of(np.concatenate(list(map(hash_rows, windows))))
        kept = (last > first) | (ends - starts == 1)
        starts, ends, first, last = starts[kept], ends[kept], first[kept], last[kept]
        rows = first[:, None] + np.arange(MAX_TRANSLATIONS)
        is_real, rows = rows < last[:, None], rows.clip(max=len(self.table.sources) - 1)
        words, orientations = self.table.targets[rows], self.table.orientations[rows]
        features = np.zeros((*rows.shape, len(self.weights)))
        features[..., :_WORDS] = self.table.scores[rows]
        # A word that has no translation of its own is copied.
        copied = first == last
        words[copied], features[copied], orientations[copied] = PADDING, 0, np.log(1 / 3)
        words[copied, 0, 0], is_real[copied, 0] = source[starts[copied]], True
        features[copied, 0, _UNKNOWN] = -1
        features[..., _WORDS], features[..., _PHRASES] = -(words != PADDING).sum(-1), 1
        estimates = np.full(rows.shape, -np.inf)
        alone = self._log_probs(np.empty((is_real.sum(), 0), np.int64), words[is_real], False)
        estimates[is_real] = features[is_real] @ self.weights + self.weights[_LM] * alone
        return _Options(starts, ends, words, features, orientations, estimates)

    def _fill(
        self, size: int, earlier: _States, options: _Options, futures: Values
    ) -> tuple[_States, _Arcs]:
        """Extend `earlier` hypotheses to `size` words, and keep the best of the states reached."""
        is_last = size == earlier.covered.shape[1]
        parent, span, future = self._extensions(size, earlier, options, futures)
        start, end = options.starts[span], options.ends[span]
        jump = np.abs(start - earlier.ends[parent])
        orientation = np.select(
            [jump == 0, end == earlier.starts[parent]], [MONOTONE, SWAP], DISCONTINUOUS
        )
        reordering = options.orientations[span, :, orientation]
        # The language model is the costly part, so it sees only the extensions with most promise.
        promise = (earlier.scores[parent] + future - self.weights[_DISTORTION] * jump)[:, None]
        promise = promise + options.estimates[span]
        promise += self.weights[_ORIENTATIONS + orientation, None] * reordering
        count = min(_ARCS_IN_A_BEAM * self.beam, np.isfinite(promise).sum())
        at, option = np.divmod(np.argpartition(-promise, count - 1, None)[:count], MAX_TRANSLATIONS)
        parent, span, start, end, future = parent[at], span[at], start[at], end[at], future[at]

        words, features = options.words[span, option], options.features[span, option]
        features[:, _LM] = self._log_probs(earlier.contexts[parent], words, is_last)
        features[:, _DISTORTION] = -jump[at]
        features[np.arange(count), _ORIENTATIONS + orientation[at]] = reordering[at, option]
        scores = earlier.scores[parent] + features @ self.weights
        places = np.arange(earlier.covered.shape[1])
        covered = earlier.covered[parent] | ((start[:, None] <= places) & (places < end[:, None]))
        last = (words != PADDING).sum(1, keepdims=True) + np.arange(ORDER - 1)
        contexts = np.take_along_axis(np.hstack([earlier.contexts[parent], words]), last, 1)

        # Arcs that reach the same state share a node. All whole translations share the last one.
        states = hash_rows(np.column_stack([np.packbits(covered, 1), start, end, contexts]))
        order = np.argsort(-(scores + future), kind="stable")
        _, firsts, state_of = np.unique(
            states[order] * (not is_last), return_index=True, return_inverse=True
        )
        ranks = firsts.argsort().argsort()[state_of]  # of each arc's state, by its best arc
        arcs = ranks.argsort(kind="stable")[: np.sum(ranks < self.beam)]
        best, first_node = order[np.sort(firsts)[: self.beam]], earlier.nodes[-1] + 1
        nodes, kept = first_node + np.arange(len(best)), order[arcs]
        stack = _States(
            covered[best], start[best], end[best], contexts[best], scores[best], future[best], nodes
        )
        tails = earlier.nodes[parent[kept]]
        return stack, _Arcs(nodes[ranks[arcs]], tails, words[kept], features[kept], scores[kept])

    def _extensions(
        self, size: int, earlier: _States, options: _Options, futures: Values
    ) -> tuple[Indices, Indices, Values]:
        """Return each hypothesis and span that make `size` words, with the future that is left."""
        covered, limit = earlier.covered, self.distortion_limit
        length, gap = covered.shape[1], covered.argmin(1)[:, None]
        allowed = covered.sum(1)[:, None] + options.ends - options.starts == size  # (H, S)
        allowed &= np.abs(options.starts - earlier.ends[:, None]) <= limit
        # The first word left must stay within reach, so that every hypothesis can finish.
        allowed &= (options.starts == gap) | (options.ends - gap <= limit)
        parent, span = allowed.nonzero()
        # The run of uncovered words round each place, from `left` up to `right`.
        places = np.arange(length)
        left = np.maximum.accumulate(np.where(covered, places + 1, 0), 1)
        right = np.minimum.accumulate(np.where(covered, places, length)[:, ::-1], 1)[:, ::-1]
        is_free = options.ends[span] <= right[parent, options.starts[span]]
        parent, span = parent[is_free], span[is_free]
        start, end = options.starts[span], options.ends[span]
        low, high = left[parent, start], right[parent, start]
        change = futures[low, start] + futures[end, high] - futures[low, high]
        return parent, span, earlier.futures[parent] + change

    def _log_probs(self, contexts: Indices, words: Indices, with_end: bool) -> Values:
        """Score each padded phrase after its context, and if asked the sentence's end after it."""
        width, lengths = contexts.shape[1], (words != PADDING).sum(1, keepdims=True)
        rows = np.hstack(
            [contexts, np.where(words == PADDING, END, words), np.full_like(lengths, END)]
        )
        rows[rows >= self.vocabulary_size] = UNKNOWN
        # END closes each row, so that no n-gram runs on into the next.
        places = np.arange(rows.shape[1])
        given, logs = places <= width + lengths, np.zeros(rows.shape)
        texts = EncodedTexts(rows[given], starts=np.empty(0, np.int64))
        logs[given] = np.log(self.language_model.probabilities(texts))
        return logs.sum(1, where=(width <= places) & (places < width + lengths + with_end))


def _future_scores(options: _Options, length: int) -> Values:
    """(N + 1, N + 1): the best estimate for the words from each start up to each end."""
    best = np.full((length + 1, length + 1), -np.inf)
    np.fill_diagonal(best, 0)
    spans = zip(options.starts, options.ends, options.estimates.max(1), strict=True)
    for start, end, estimate in sorted(spans):
        best[:, end] = np.maximum(best[:, end], best[:, start] + estimate)
    return best


def _best_paths(arcs: _Arcs, count: int) -> list[Hypothesis]:
    """Search back from the last node with A*, for which the best scores into nodes are exact.

    Many paths spell the same words. Only the best way from a node to a given ending goes on.
    """
    firsts = arcs.heads.searchsorted(np.arange(arcs.heads[-1] + 2)).tolist()  # each node's arcs
    heads, tails, scores = arcs.heads.tolist(), arcs.tails.tolist(), arcs.scores.tolist()
    best = firsts[-2]
    # Each entry: minus the whole path's score, an arc, and the words and arcs after that arc.
    heap: list[tuple[float, int, tuple[int, ...], tuple[int, ...]]] = [
        (-scores[best], best, (), ())
    ]
    seen, found = set(), list[Hypothesis]()
    while heap and len(found) < count:
        cost, arc, words, path = heapq.heappop(heap)
        if arc + 1 < firsts[heads[arc] + 1]:
            heapq.heappush(heap, (cost + scores[arc] - scores[arc + 1], arc + 1, words, path))
        words = (*itertools.takewhile(PADDING.__ne__, arcs.words[arc].tolist()), *words)
        if (tail := tails[arc], words) in seen:
            continue
        seen.add((tail, words))
        if tail:
            heapq.heappush(heap, (cost, firsts[tail], words, (arc, *path)))
        else:
            found.append(Hypothesis(words, arcs.features[[arc, *path]].sum(0)))
    return found
