"""What can happen to a pair when its file is written back."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from manyways.corpus.pair import Pair, Side
from manyways.text.spans import Span

_SCORED_NOTE = re.compile(r"(?P<place>(?:Segment .*?: )?)manyways: [a-z ,]+ \(score -?[\d.]+\)")


def supersedes(note: str, old: str) -> bool:
    """Tell whether both notes give a verdict on one segment, so that only the later holds."""
    new, earlier = _SCORED_NOTE.fullmatch(note), _SCORED_NOTE.fullmatch(old)
    return bool(new and earlier and new["place"] == earlier["place"])


@dataclass(frozen=True, slots=True)
class Reject:
    """Drop the pair or, in a working file, mark it as needing review."""

    note: str
    side: Side = "target"  # the language at fault, which alone leaves a multilingual unit

    def leaving(self, pair: Pair) -> Side:
        """A target is blamed for want of better knowledge, so one that is the original stays."""
        return "source" if pair.shared == "target" else self.side


@dataclass(frozen=True, slots=True)
class Trim:
    """Keep only these stretches of the pair's texts."""

    source: Span
    target: Span
    note: str

    def apply(self, pair: Pair) -> Pair:
        source, target = pair.source[slice(*self.source)], pair.target[slice(*self.target)]
        return replace(pair, source=source, target=target, source_codes=(), target_codes=())


Edit = Reject | Trim | None  # None keeps the pair as it is
Decide = Callable[[Pair], Edit]  # called once for each pair, in the order of reading
