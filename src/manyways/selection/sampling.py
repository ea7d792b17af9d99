"""A random sample from a stream of unknown length."""

import heapq
import random


class Sample:
    """Holds different texts, just enough to reach `characters`.

    Each text offered draws a number, and those with the highest stay.
    """

    def __init__(self, characters: int, seed: int) -> None:
        self._wanted, self._random = characters, random.Random(seed)
        self._heap: list[tuple[float, str]] = []
        self._held: set[str] = set()
        self.characters = 0
        self.is_whole = True  # no text has been left out

    def offer(self, text: str) -> None:
        if not text.strip() or text in self._held:
            return
        number = self._random.random()
        if self.characters >= self._wanted and number < self._heap[0][0]:
            self.is_whole = False
            return
        heapq.heappush(self._heap, (number, text))
        self._held.add(text)
        self.characters += len(text)
        while self.characters - len(self._heap[0][1]) >= self._wanted:
            _, dropped = heapq.heappop(self._heap)
            self._held.remove(dropped)
            self.characters -= len(dropped)
            self.is_whole = False

    def texts(self) -> list[str]:
        """Return the sample in random order."""
        return [text for _, text in sorted(self._heap)]
