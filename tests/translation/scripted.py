"""An engine that makes the mistakes it is told to, which no real model does on request."""

import numpy as np

import manyways
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.tags import Tagging
from manyways.search.hypothesis import Hypothesis
from manyways.text.languages import Languages

BYTES = NativeTokenizer.learn(["Do you have time?", "Hast du Zeit?", "Haben Sie Zeit?"], 300)


class Scripted:
    """Answers each text with its candidates, as far as the beam reaches.

    Unless it copied the text, it attends at random.
    """

    sampling = "words"

    def __init__(self, script, tokenizer):
        self.answer = script if callable(script) else script.__getitem__
        self.tokenizer, self.asked = tokenizer, []

    def check(self, settings):
        pass

    def generate(self, requests, settings):
        texts = [self.tokenizer.decode(request.source) for request in requests]
        self.asked += texts
        return [
            [
                Hypothesis(self.tokenizer.encode_target(text), -1 - rank / 10)
                for rank, text in enumerate(self.answer(source))
            ][: settings.beam]
            for source in texts
        ]

    def attention(self, requests, candidates):
        random = np.random.default_rng(0)
        return [
            np.eye(len(source))
            if source == tokens
            else random.dirichlet([0.05] * len(source), len(tokens))
            for (source, *_), (tokens, _) in zip(requests, candidates, strict=True)
        ]


def scripted(script, **tagging):
    tokenizer = NativeTokenizer(BYTES.subwords, Tagging(**tagging) if tagging else None)
    return manyways.Translator(Scripted(script, tokenizer), tokenizer, Languages("en", "de"), 200)
