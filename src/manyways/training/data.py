"""From text to the tokenised training and development examples of a run."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from manyways.errors import InputError
from manyways.models.tokenizer import Tokenizer
from manyways.training.examples import Example, writing_examples
from manyways.training.spool import Lesson

log = logging.getLogger(__name__)


def write_examples(
    lessons: Iterable[Lesson], names: Sequence[str], tokenizer: Tokenizer, limit: int, prefix: Path
) -> None:
    """Write those of at most `limit` tokens a side. Each corpus in `names` must keep one."""
    kept: Counter[int] = Counter()
    too_long: dict[int, dict[int, str]] = {}  # each corpus's rows and their ids
    with writing_examples(prefix) as writer:
        for corpus, row, pair_id, source, target, register, rewrite in lessons:
            source_ids = tokenizer.encode_source(source, register, rewrite=rewrite)
            target_ids = tokenizer.encode_target(target, register)
            if max(len(source_ids), len(target_ids)) <= limit:
                writer.add(Example(corpus, row, source_ids, target_ids))
                kept[corpus] += 1
            else:
                too_long.setdefault(corpus, {})[row] = pair_id
    for corpus, ids in too_long.items():
        name = names[corpus] if corpus < len(names) else "The rewriting task"
        log.warning(
            f"{name}: pairs left out as longer than data.max_length ({limit} tokens): "
            f"{len(ids):,}, first at {next(iter(ids.values()))}."
        )
    starved = [name for corpus, name in enumerate(names) if corpus in too_long and not kept[corpus]]
    if starved and (prefix.name == "train" or not kept):
        raise InputError(
            f"{starved[0]} has no pair left of at most {limit} tokens a side. "
            "Split it into sentences, or raise data.max_length."
        )
