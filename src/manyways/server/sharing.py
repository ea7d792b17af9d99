"""A translator that runs as it always does, while the scheduler shares out its work.

Texts are not cut apart, so each gets the translation that `Translator.translate` would give it.
"""

from collections.abc import Sequence

from manyways.engines.torch import Attention, Request, SteppedEngine, TorchEngine, search_width
from manyways.errors import require_extra
from manyways.networks.folder import AnyModel, ExportedModel
from manyways.networks.hardware import Hardware
from manyways.networks.search import Hypothesis, Steps
from manyways.server.catalogue import Options
from manyways.server.scheduler import batched
from manyways.translation.settings import Sampling, TranslateSettings
from manyways.translation.translator import Translator

# A sentence of 40 characters has about 12 tokens, and a step for one hypothesis costs about as
# much as reading 2 tokens. With a beam of 5, its size is then near its length.
_TOKEN_SIZE, _HYPOTHESIS_SIZE = 2, 4
_ABOVE_THE_ENGINE = {*Options._fields, "seed"}  # settings in which one batch may differ
_EXPORTED_WORKERS = 4  # batches that cannot be paused run side by side, short ones beside long


def shared_translator(model: AnyModel, hardware: Hardware) -> Translator:
    engine = SharedEngine(_engine(model, hardware))
    return Translator(engine, model.tokenizer, model.languages, model.max_source_tokens)


def _engine(model: AnyModel, hardware: Hardware) -> SteppedEngine:
    if isinstance(model, ExportedModel):
        require_extra("An exported model", "export", "ctranslate2")
        from manyways.engines.ctranslate2 import ExportedEngine

        return ExportedEngine(model, hardware, _EXPORTED_WORKERS)
    return TorchEngine(model.network.to(hardware.device).eval(), model.tokenizer, hardware)


class SharedEngine:
    """Hands every search and every alignment to the scheduler."""

    def __init__(self, engine: SteppedEngine) -> None:
        self._engine = engine

    @property
    def sampling(self) -> Sampling | None:
        return self._engine.sampling

    def check(self, settings: TranslateSettings) -> None:
        self._engine.check(settings)

    def generate(
        self, requests: Sequence[Request], settings: TranslateSettings
    ) -> list[list[Hypothesis]]:
        kind = self, *settings.model_dump(exclude=_ABOVE_THE_ENGINE).values()
        hypotheses = _HYPOTHESIS_SIZE * search_width(settings)
        sizes = [_TOKEN_SIZE * len(request.source) + hypotheses for request in requests]
        return batched(kind, lambda batch: self._engine.steps(batch, settings), requests, sizes)

    def attention(
        self, requests: Sequence[Request], candidates: Sequence[Hypothesis]
    ) -> list[Attention]:
        pairs = list(zip(requests, candidates, strict=True))
        sizes = [_TOKEN_SIZE * (len(one.source) + len(other.tokens)) for one, other in pairs]
        return batched((self, "attention"), self._attend, pairs, sizes)

    def _attend(self, pairs: list[tuple[Request, Hypothesis]]) -> Steps[Attention]:
        requests, candidates = zip(*pairs, strict=True)
        yield dict(enumerate(self._engine.attention(requests, candidates)))
