"""The families of Hugging Face models: their files, and how each is told its languages."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from langcodes import Language, tag_distance, tag_is_valid

from manyways.errors import InputError
from manyways.stored import digest_of
from manyways.text.languages import Languages, base_language, language_name

CONFIG = "config.json"
STAGING = ".staging-"  # begins the name of a folder that transformers is writing into
OWN_NAMES = (CONFIG, "model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocab.json")
_FAMILY_NAMES = {"marian": "Marian (OPUS-MT)", "t5": "T5", "m2m_100": "M2M100 or NLLB"}
VOCABULARIES = ("tokenizer.json", "*.model", "*.spm")
# Best first. Each is one file, or shards and their index.
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")

_T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")
_NLLB_CODE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
# Two codes that are used for one written language.
_VARIETIES = {"no": "nb", "tl": "fil"}
_LISTED = 12  # codes in a message


class Frame(NamedTuple):
    """The tokens that ask a model for one pair of languages."""

    languages: Languages
    prefix: list[int]  # before the words of a source
    lead: list[int]  # fed to the decoder before `start`
    start: int
    codes: Sequence[int] = ()  # every token that names a language


def _t5(name: str, config: Any, pieces: Any, wanted: Languages | None) -> Frame:
    """A source begins with a task prefix: `translate English to German: `."""
    tasks = getattr(config, "task_specific_params", None) or {}
    prefixes = {
        Languages(*found.groups()): task["prefix"]
        for key, task in tasks.items()
        if (found := _T5_TASK.fullmatch(key))
    }
    languages = _require_pair(name, wanted or next(iter(prefixes), None))
    pair = Languages(*map(base_language, languages))
    if prefixes and pair not in prefixes:
        raise _wrong_pair(name, ", ".join(map(str, prefixes)), languages)
    prefix = prefixes.get(pair) or "translate {} to {}:".format(*map(language_name, pair))
    ids = pieces(prefix.strip(), add_special_tokens=False)["input_ids"]
    return Frame(languages, ids, [], pieces.pad_token_id)


def _marian(name: str, config: Any, pieces: Any, wanted: Languages | None) -> Frame:
    """A model with several target languages takes one at the start of a source: `>>fra<<`."""
    # Either may name a group, such as ROMANCE or mul, whose members are not recorded.
    source, target = (_one_language(code) for code in (pieces.source_lang, pieces.target_lang))
    codes = {token[2:-2]: token for token in pieces.supported_language_codes}
    own = Languages(source, target) if source and target else None
    languages = _require_pair(name, wanted or own)
    for side, asked in ((source, languages.source), (None if codes else target, languages.target)):
        if side and not _closest_code(asked, [side]):
            raise _wrong_pair(name, f"{pieces.source_lang} to {pieces.target_lang}", languages)
    prefix = [codes[_require_code(name, languages.target, codes)]] if codes else []
    ids = pieces.convert_tokens_to_ids
    return Frame(languages, ids(prefix), [], config.decoder_start_token_id, ids([*codes.values()]))


def _m2m_100(name: str, config: Any, pieces: Any, wanted: Languages | None) -> Frame:
    """A source begins with its language, and a target with the end token and then its own.

    M2M100 writes German as `__de__`. NLLB has the same network, and writes `deu_Latn`.
    """
    codes = getattr(pieces, "lang_code_to_id", None) or {
        token: index for token, index in pieces.get_vocab().items() if _NLLB_CODE.fullmatch(token)
    }
    languages = _require_pair(name, wanted)
    source, target = (codes[_require_code(name, code, codes)] for code in languages)
    return Frame(languages, [source], [config.decoder_start_token_id], target, [*codes.values()])


FAMILIES: dict[str, Callable[[str, Any, Any, Languages | None], Frame]] = {
    "marian": _marian,
    "t5": _t5,
    "m2m_100": _m2m_100,
}


def check_family(name: str, config: Path) -> None:
    try:
        kind = json.loads(config.read_bytes())["model_type"]
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"{config} is damaged. Copy or download the model again.") from None
    if str(kind) not in _FAMILY_NAMES:
        raise InputError(
            f"Model {name} is of the type {kind}, which manyways cannot translate with. "
            f"Choose one of these families: {', '.join(_FAMILY_NAMES.values())}."
        )


def missing_from(folder: Path) -> str | None:
    """Name what a folder lacks. Without a vocabulary, transformers would make up an empty one."""
    if not any(any(folder.glob(pattern)) for pattern in VOCABULARIES):
        return "tokenizer"
    whole = (pattern.replace("*", "") + end for pattern in WEIGHTS for end in ("", ".index.json"))
    return None if any((folder / name).exists() for name in whole) else "weights"


def check_downloaded(folder: Path) -> None:
    """In the hub's cache, a large file is a link to one that is named by its SHA-256."""
    for path in filter(Path.is_symlink, folder.iterdir()):
        blob = path.readlink()
        is_used = any(map(path.match, (*WEIGHTS, *VOCABULARIES))) and path.suffix != ".json"
        is_named = blob.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", blob.name)
        if is_used and is_named and path.is_file() and digest_of(path) != blob.name:
            raise InputError(
                f"{path.resolve()} is damaged: it does not match its SHA-256 digest. "
                f"Delete it, and the model's {path.name} is downloaded again."
            )


def _require_pair(name: str, languages: Languages | None) -> Languages:
    if languages is None:
        raise InputError(f"Model {name} does not name one pair. Give it with --langs, as en-de.")
    return languages


def _wrong_pair(name: str, able: str, wanted: Languages) -> InputError:
    return InputError(
        f"Model {name} translates {able}, not {wanted}. Name a model for that pair with --model."
    )


def _one_language(code: str | None) -> str | None:
    """Return `de` for `de` or `deu`, and None for a group of languages."""
    tag = Language.get(code).to_tag() if code and code.islower() and tag_is_valid(code) else ""
    return tag if len(tag) == 2 else None


def _require_code(name: str, language: str, codes: Iterable[str]) -> str:
    if code := _closest_code(language, codes):
        return code
    known = sorted(codes)
    more = f" and {len(known) - _LISTED} more" if len(known) > _LISTED else ""
    raise InputError(
        f"Model {name} has no code for {language_name(language)}. It has "
        f"{', '.join(known[:_LISTED])}{more}. Change --langs, or name another model."
    )


def _closest_code(language: str, codes: Iterable[str]) -> str | None:
    """Find `pt_BR` or `por_Latn` for `pt-BR`, and `zho_Hant` for `zh-TW`; never a neighbour."""

    def spoken(code: str) -> str:
        base = base_language(Language.get(code).prefer_macrolanguage().to_tag())
        return _VARIETIES.get(base, base)

    same = [code for code in codes if tag_is_valid(code) and spoken(code) == spoken(language)]
    return min(sorted(same), key=lambda code: tag_distance(language, code), default=None)
