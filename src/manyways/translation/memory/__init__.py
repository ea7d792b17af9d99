"""Translation memories.

`index` stores a corpus's pairs and finds those like a text. `substitution` fits a pair's
translation to a text that differs only in placeholders, tags, numbers or case. `matches` decides
what is reused, and what is only suggested.
"""

from manyways.translation.memory.matches import (
    Lookup,
    Matches,
    Memories,
    Memory,
    Query,
    open_memory,
)

__all__ = ["Lookup", "Matches", "Memories", "Memory", "Query", "open_memory"]
