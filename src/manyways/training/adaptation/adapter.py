"""Making a pretrained model trainable, with rows for new letters, and a plain model afterwards."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

import torch
import torch.nn.functional as F
from peft import LoraConfig, LoraModel
from torch import Tensor, nn

from manyways.models.new_letters import Extension, Insertion, lacks
from manyways.models.pretrained_tokenizer import PretrainedTokenizer
from manyways.models.tokenizer import Tagging
from manyways.networks.folder import TranslationModel
from manyways.networks.pretrained import PretrainedNetwork
from manyways.training.data.spool import TextExample
from manyways.training.settings import TrainSettings

Table = nn.Embedding | nn.Linear  # a module whose weight has a row for each token

_MIN_COPIES = 5  # pairs
_NOISE = 0.1  # of a table's standard deviation, to tell apart letters with the same relatives
# Adam moves a weight by about its rate at each update. Scaled by this and by the table's standard
# deviation, a new row can get as far as it needs to in a few dozen updates.
_GAIN = 30


class Adapter:
    """Takes over `base`, whose network it changes in place. Only what trains has a gradient."""

    def __init__(
        self,
        base: TranslationModel,
        extension: Extension,
        tagging: Tagging | None,
        settings: TrainSettings,
    ) -> None:
        network = base.network
        assert isinstance(network, PretrainedNetwork)
        self.base_digest = _digest(network)
        self.model = replace(base, tokenizer=extension.tokenizer.with_tagging(tagging))
        _insert_rows(network, extension)
        network.grow_vocabulary(len(self.model.tokenizer))
        network.set_dropout(settings.model.dropout)
        self._lora = None
        chosen = settings.adaptation
        if chosen.method == "lora":
            config = LoraConfig(
                r=chosen.rank, lora_alpha=chosen.alpha, target_modules=_inner_matrices(network)
            )
            self._lora = LoraModel(network.model, config, "default")
        else:
            for name, weight in network.named_parameters():
                weight.requires_grad_("embed_positions" not in name)  # sinusoids are never stored
        self._new_rows = [_RowOffsets(*table) for table in _tables(network, extension)]

    def merge(self) -> TranslationModel:
        """Add the adapter into the weights, after which the model costs what its base did."""
        if self._lora is not None:
            # merge_and_unload would untie the output layer of a model with two vocabularies.
            self._lora.merge_adapter()
            self._lora.unload()
            self._lora = None
        while self._new_rows:
            self._new_rows.pop().merge()
        return self.model


def _inner_matrices(network: PretrainedNetwork) -> list[str]:
    """Every attention and feed-forward matrix."""
    output = network.model.get_output_embeddings()
    modules = network.model.named_modules()
    return [name for name, one in modules if isinstance(one, nn.Linear) and one is not output]


def _digest(network: PretrainedNetwork) -> str:
    digest = hashlib.sha256()
    for weight in network.parameters():
        digest.update(weight.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()


def missing_letters(tokenizer: PretrainedTokenizer, examples: Iterable[TextExample]) -> str:
    """Return the letters to add, with any digits, marks and punctuation outside ASCII.

    A rare one that is only ever copied, as in a foreign name, is left out. Translation copies the
    words that a model cannot spell, and a row that had hardly trained would do that less well.
    """

    @cache
    def is_missing(character: str, in_target: bool) -> bool:
        kind = unicodedata.category(character)[0]
        is_wanted = character.isalnum() if character.isascii() else kind in "LMNP"
        return is_wanted and lacks(tokenizer, character, in_target=in_target)

    translated: set[str] = set()
    copied: Counter[str] = Counter()
    for example in examples:
        # In the form that the families' own normalisers give to text.
        source, target = (
            set(unicodedata.normalize("NFKC", text)) for text in (example.source, example.target)
        )
        missing = {c for c in source if is_missing(c, example.rewrite)}
        missing |= {c for c in target if is_missing(c, True)}
        translated |= missing & (source ^ target)
        copied.update(missing & source & target)
    return "".join(sorted(translated | {c for c, count in copied.items() if count >= _MIN_COPIES}))


def _insert_rows(network: PretrainedNetwork, extension: Extension) -> None:
    """Give each new letter a row in every table."""
    model, pieces = network.model, extension.tokenizer.pieces
    unknown = extension.tokenizer.unknown
    for modules, insertion in _tables(network, extension):
        is_target = insertion is extension.target and not network.shares_vocabulary
        ids = pieces.target_encoder if is_target else pieces.get_vocab()
        weight = modules[0].weight
        rows = _first_rows(weight.detach(), insertion, ids, unknown)
        weight.data = _insert(weight.data, insertion, rows)
        for module in modules:
            size = "num_embeddings" if isinstance(module, nn.Embedding) else "out_features"
            setattr(module, size, len(weight))
    target = extension.target
    if hasattr(model, "final_logits_bias"):  # Marian's: (1, V)
        bias = model.final_logits_bias[0]
        typical = bias.median().expand(len(target.letters))
        model.final_logits_bias = _insert(bias, target, typical)[None]
        model.config.decoder_vocab_size = len(model.get_output_embeddings().weight)
    model.config.vocab_size = len(model.get_input_embeddings().weight)
    if (language := model.generation_config.forced_bos_token_id or 0) >= target.start:
        model.generation_config.forced_bos_token_id = language + len(target.letters)


class _RowOffsets(nn.Module):
    """What training adds to a table's new rows, at no cost for a gradient of the whole table."""

    def __init__(self, modules: list[Table], insertion: Insertion) -> None:
        """`modules` are the embeddings and the output layer that share the table."""
        super().__init__()
        self._users, self._table = modules, [modules[0].weight]  # in lists, so as not to own them
        self._rows = slice(insertion.start, insertion.stop)
        table = self._table[0].detach()
        self._scale = _GAIN * float(table.std())
        self.weight = nn.Parameter(torch.zeros_like(table[self._rows]))
        self._hooks = []
        for module in modules:
            module.offsets = self
            hook = self._after_lookup if isinstance(module, nn.Embedding) else self._after_output
            self._hooks.append(module.register_forward_hook(hook))

    def mix(self, shares: Tensor) -> Tensor:
        """Return the offset of an embedding that mixes all the rows by `shares` (..., V)."""
        return shares[..., self._rows] @ (self._scale * self.weight)

    def merge(self) -> None:
        self._table[0].data[self._rows] += self._scale * self.weight.detach()
        for module, hook in zip(self._users, self._hooks, strict=True):
            hook.remove()
            del module.offsets

    def _after_lookup(self, module: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        places = inputs[0] - self._rows.start
        is_new = (places >= 0) & (places < len(self.weight))
        offsets = F.embedding(places * is_new, self.weight) * is_new[..., None]
        return output + offsets * self._scale * getattr(module, "embed_scale", 1.0)

    def _after_output(self, module: nn.Module, inputs: tuple[Tensor], logits: Tensor) -> None:
        logits[..., self._rows] += F.linear(inputs[0], self._scale * self.weight)


def _tables(
    network: PretrainedNetwork, extension: Extension
) -> Iterator[tuple[list[Table], Insertion]]:
    """Yield each table that gains rows, as the modules that share it."""
    model = network.model
    reading = [model.get_input_embeddings(), model.get_encoder().embed_tokens]
    writing = [model.get_decoder().embed_tokens, model.get_output_embeddings()]
    sharing: dict[int, list[Table]] = {}
    for module in dict.fromkeys(reading + writing):
        sharing.setdefault(id(module.weight), []).append(module)
    for modules in sharing.values():
        insertion = extension.target if modules[-1] in writing else extension.source
        if insertion.letters:
            yield modules, insertion


def _first_rows(table: Tensor, new: Insertion, ids: Mapping[str, int], unknown: int) -> Tensor:
    """Start a letter between its relatives and <unk>, which has stood for it so far."""
    rows = []
    for letter in new.letters:
        known = [ids[one] for one in _relatives(letter) if ids.get(one, new.start) < new.start]
        rows.append((table[unknown] + table[known or [unknown]].mean(0)) / 2)
    noise = torch.randn(len(rows), table.size(1), generator=torch.Generator().manual_seed(0))
    return torch.stack(rows) + _NOISE * table.std() * noise.to(table.device)


def _relatives(letter: str) -> list[str]:
    """The same letter in the other case, and without its accent or stroke: ö and O for Ö."""
    relatives = [letter.swapcase()]
    with suppress(KeyError, ValueError):
        relatives.append(unicodedata.lookup(unicodedata.name(letter).partition(" WITH ")[0]))
    return relatives


def _insert(table: Tensor, insertion: Insertion, rows: Tensor) -> Tensor:
    return torch.cat([table[: insertion.start], rows, table[insertion.start :]])
