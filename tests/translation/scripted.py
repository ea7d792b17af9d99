"""An engine that makes the mistakes it is told to, which no real model does on request."""

import numpy as np

import manyways
from manyways.engines.seq2seq import Seq2SeqEngine
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.tokenizer import Tagging
from manyways.networks.search import Hypothesis
from manyways.text.languages import Languages

BYTES = NativeTokenizer.learn(["Do you have time?", "Hast du Zeit?", "Haben Sie Zeit?"], 300)


class ScriptedBackend:
    """Answers each text with its candidates, as far as the beam reaches.

    Unless it copied the text, it attends at random, or to the source token at `attends_to`.
    """

    sampling = "words"

    def __init__(self, script, tokenizer, attends_to):
        self.answer = script if callable(script) else script.__getitem__
        self.tokenizer, self.attends_to, self.asked = tokenizer, attends_to, []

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

    def score(self, requests, targets):
        return [0.0] * len(requests)

    def attention(self, requests, candidates):
        random = np.random.default_rng(0)

        def weights(source, tokens):
            if source == tokens:
                return np.eye(len(source))
            if self.attends_to is None:
                return random.dirichlet([0.05] * len(source), len(tokens))
            return np.eye(len(source))[[self.attends_to] * len(tokens)]

        pairs = zip(requests, candidates, strict=True)
        return [weights(request.source, candidate.tokens) for request, candidate in pairs]


class ScriptedEngine(Seq2SeqEngine):
    @property
    def asked(self):
        return self.backend.asked


def scripted(script, attends_to=None, *, langs="en-de", vocabulary=BYTES, **tagging):
    tokenizer = NativeTokenizer(vocabulary.subwords, Tagging(**tagging) if tagging else None)
    backend = ScriptedBackend(script, tokenizer, attends_to)
    return manyways.Translator(ScriptedEngine(backend, tokenizer, Languages.parse(langs), 200))
