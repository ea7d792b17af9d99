"""An engine that, as an LLM's does, reads contexts, remembers its answers and may go down."""

from manyways.engines.protocol import Candidate, Capabilities, Engine
from manyways.errors import JobError
from manyways.text.languages import Languages


class Recording(Engine):
    """It answers in capitals, for as many segments as it `lasts`."""

    name = "recording"
    capabilities = Capabilities(context=True)
    max_batch = 4

    def __init__(self, langs="en-de", lasts=1000):
        self.languages, self.asked, self.lasts = Languages.parse(langs), [], lasts

    def translate(self, segments, settings):
        for segment in segments:
            if segment not in self.asked:
                if len(self.asked) == self.lasts:
                    raise JobError("The server is down.")
                self.asked.append(segment)
        return [[Candidate(segment.text.upper())] for segment in segments]
