"""From pairs of texts to evidence, in bounded memory."""

from collections.abc import Iterable, Iterator

from manyways.corpus.pair import Texts
from manyways.divergence.encoding.encoder import Encoded, Encoder
from manyways.divergence.encoding.evidence import Evidence, Floats, cover
from manyways.grouping import batches

_PAIRS, _CHARACTERS = 512, 50_000  # whose subword vectors are held at once


def encode_pairs(encoder: Encoder, pairs: Iterable[Texts]) -> Iterator[tuple[Encoded, Encoded]]:
    for batch in batches(pairs, _PAIRS, _CHARACTERS, lambda pair: len(pair[0]) + len(pair[1])):
        texts = list(dict.fromkeys(text for pair in batch for text in pair))
        encoded = dict(zip(texts, encoder.encode(texts), strict=True))
        yield from ((encoded[source], encoded[target]) for source, target in batch)


def cosines(source: Encoded, target: Encoded) -> Floats:
    """(layers, source subwords, target subwords)"""
    return (source.tokens @ target.tokens.mT).cpu().numpy()


def weigh(pair: Texts, source: Encoded, target: Encoded) -> Evidence:
    grid = cosines(source, target)
    return Evidence(
        float(source.sentence @ target.sentence),
        cover(pair[0], source.spans, grid),
        cover(pair[1], target.spans, grid.transpose(0, 2, 1)),
    )
