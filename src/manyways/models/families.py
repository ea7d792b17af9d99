"""The families of Hugging Face models: their files, and how each is told its languages."""

import functools
import json
import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from langcodes import Language, tag_is_valid

from manyways.errors import InputError
from manyways.stored import digest_of
from manyways.text.languages import Languages, base_language, language_name

log = logging.getLogger(__name__)

CONFIG = "config.json"
STAGING = ".staging-"  # begins the name of a folder that transformers is writing into
OWN_NAMES = (CONFIG, "model.safetensors", "tokenizer.json", "tokenizer_config.json", "vocab.json")
_FAMILY_NAMES = {
    "marian": "Marian (OPUS-MT)",
    "t5": "T5 or MADLAD-400",
    "m2m_100": "M2M100 or NLLB",
}
VOCABULARIES = ("tokenizer.json", "*.model", "*.spm")
# Best first. Each is one file, or shards and their index.
WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")

_T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")
_MADLAD_CODE = re.compile(r"<2\w+>")
_NLLB_CODE = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
# Two codes that are used for one written language.
_VARIETIES = {"no": "nb"}
_SCRIPTS = {"Hang": "Kore"}
_ALIASES = {"pob": "pt-BR", "mol": "ro-MD"}  # of OPUS-MT
# OPUS-MT's training text had these signs in ASCII.
_ASCII_SIGNS = dict(
    zip("’“”„«»「」《》，、：；？！（）【】～％", "'" + '"' * 9 + ",,:;?!()[]~%", strict=True)
)
_ASCII_SIGNS |= {"。": ". ", "．": ". ", "…": "..."}
_LANGUAGE_MODEL = re.compile(r"ForCausalLM|LMHeadModel")
_LISTED = 12  # codes in a message


class Frame(NamedTuple):
    """The tokens that ask a model for one pair of languages."""

    languages: Languages
    prefix: list[int]  # before the words of a source
    lead: list[int]  # fed to the decoder before `start`
    start: int
    codes: Sequence[int] = ()  # every token that names a language
    signs: Mapping[str, str] = {}  # to replace in a source, since the model never met them


def _t5(name: str, config: Any, pieces: Any, wanted: Languages | None) -> Frame:
    """A source begins with a task prefix: `translate English to German: `."""
    tasks = getattr(config, "task_specific_params", None) or {}
    if not tasks and "<2en>" in pieces.get_vocab():
        return _madlad(name, config, pieces, wanted)
    prefixes = {
        Languages(*found.groups()): task["prefix"]
        for key, task in tasks.items()
        if (found := _T5_TASK.fullmatch(key))
    }
    languages = _require_pair(name, wanted or next(iter(prefixes), None))
    pair = Languages(*map(base_language, languages))
    if prefixes and pair not in prefixes:
        raise _wrong_pair(name, ", ".join(map(str, prefixes)), languages)
    check_script(name, languages.target, pair.target)
    prefix = prefixes.get(pair) or "translate {} to {}:".format(*map(language_name, pair))
    ids = pieces(prefix.strip(), add_special_tokens=False)["input_ids"]
    return Frame(languages, ids, [], pieces.pad_token_id)


def _madlad(name: str, config: Any, pieces: Any, wanted: Languages | None) -> Frame:
    """A source begins with its target language, `<2fr>`, and the decoder not with the pad."""
    vocabulary = pieces.get_vocab()
    codes = {token[2:-1]: vocabulary[token] for token in filter(_MADLAD_CODE.fullmatch, vocabulary)}
    languages = _require_pair(name, wanted)
    code = _require_code(name, languages.target, codes)
    # As SentencePiece cuts it: the space that begins every text, and then the code.
    prefix = [vocabulary["▁"], codes[code]]
    return Frame(languages, prefix, [], config.decoder_start_token_id, [*codes.values()])


def _marian(name: str, config: Any, pieces: Any, wanted: Languages | None) -> Frame:
    """A model with several target languages takes one at the start of a source: `>>fra<<`."""
    # Either may name a group, such as ROMANCE or mul, whose members are not recorded.
    source, target = (_one_language(code) for code in (pieces.source_lang, pieces.target_lang))
    codes = {token[2:-2]: token for token in pieces.supported_language_codes}
    own = Languages(source, target) if source and target else None
    languages = _require_pair(name, wanted or own)
    for side, asked in ((source, languages.source), (None if codes else target, languages.target)):
        if side and not closest_code(asked, [side]):
            raise _wrong_pair(name, f"{pieces.source_lang} to {pieces.target_lang}", languages)
    if target and not codes:
        check_script(name, languages.target, target)
    prefix = [codes[_require_code(name, languages.target, codes)]] if codes else []
    subwords, ids = pieces.spm_source, pieces.convert_tokens_to_ids
    signs = {sign: to for sign, to in _ASCII_SIGNS.items() if subwords[sign] == subwords.unk_id()}
    start = config.decoder_start_token_id
    return Frame(languages, ids(prefix), [], start, ids([*codes.values()]), signs)


def _m2m_100(name: str, config: Any, pieces: Any, wanted: Languages | None) -> Frame:
    """A source begins with its language, and a target with the end token and then its own.

    M2M100 writes German as `__de__`. NLLB has the same network, and writes `deu_Latn`.
    """
    codes = getattr(pieces, "lang_code_to_id", None) or {
        token: index for token, index in pieces.get_vocab().items() if _NLLB_CODE.fullmatch(token)
    }
    languages = _require_pair(name, wanted)
    target = codes[_require_code(name, languages.target, codes)]
    source = codes[_require_code(name, languages.source, codes, is_source=True)]
    return Frame(languages, [source], [config.decoder_start_token_id], target, [*codes.values()])


FAMILIES: dict[str, Callable[[str, Any, Any, Languages | None], Frame]] = {
    "marian": _marian,
    "t5": _t5,
    "m2m_100": _m2m_100,
}


def _read_json(path: Path, key: str) -> dict[str, Any]:
    """Read a file of transformers, which must have `key`."""
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict) and key in content:
            return content
    raise InputError(f"{path} is damaged. Copy or download the model again.")


def is_language_model(config: Path) -> bool:
    """Tell whether a configuration is that of a decoder alone, which may also read images."""
    content = _read_json(config, "model_type")
    classes = str(content.get("architectures"))
    sees = "text_config" in content and "ForConditionalGeneration" in classes
    return bool(sees or _LANGUAGE_MODEL.search(classes)) and not content.get("is_encoder_decoder")


def check_family(name: str, config: Path) -> None:
    if is_language_model(config):
        raise InputError(
            f"Model {name} is an LLM, which can translate but not be trained or exported."
        )
    if str(kind := _read_json(config, "model_type")["model_type"]) not in _FAMILY_NAMES:
        raise InputError(
            f"Model {name} is of the type {kind}, which manyways cannot translate with. "
            f"Choose an LLM or one of these families: {', '.join(_FAMILY_NAMES.values())}."
        )


def missing_from(folder: Path) -> str | None:
    """Name what a folder lacks. Without a vocabulary, transformers would make up an empty one."""
    if not any(any(folder.glob(pattern)) for pattern in VOCABULARIES):
        return "tokenizer"
    for whole in (folder / pattern.replace("*", "") for pattern in WEIGHTS):
        index = whole.with_name(f"{whole.name}.index.json")
        shards = _read_json(index, "weight_map")["weight_map"].values() if index.exists() else ()
        if whole.exists() or (shards and all((folder / shard).exists() for shard in set(shards))):
            return None
    return "weights"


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


def _require_code(name: str, language: str, codes: Iterable[str], is_source: bool = False) -> str:
    """A model may read a script that it cannot write, so a source in one only gets a warning."""
    if not (code := closest_code(language, codes)):
        known = sorted(codes)
        more = f" and {len(known) - _LISTED} more" if len(known) > _LISTED else ""
        raise InputError(
            f"Model {name} has no code for {language_name(language)}. It has "
            f"{', '.join(known[:_LISTED])}{more}. Change --langs, or name another model."
        )
    if not is_source:
        check_script(name, language, _ALIASES.get(code, code))
    elif problem := _script_problem(name, language, _ALIASES.get(code, code)):
        log.warning(f"{problem} It may misread the source.")
    return code


def check_script(name: str, wanted: str, written: str) -> None:
    """Refuse a model that would write the `wanted` language in another script."""
    if problem := _script_problem(name, wanted, written):
        raise InputError(f"{problem} `manyways models --langs` lists others for a pair.")


def _script_problem(name: str, wanted: str, known: str) -> str:
    asked, has = writing_of(wanted)[1], writing_of(known)[1]
    if asked == has:
        return ""
    asked, has = (Language.make(script=script).script_name() for script in (asked, has))
    language = language_name(base_language(wanted))
    return f"Model {name} has {language} in the {has} script, and {wanted} is in the {asked} one."


@functools.lru_cache(maxsize=4096)
def writing_of(code: str) -> tuple[str, str]:
    """Return a code's language and script, however it is spelt: `zh-TW` is as `cmn_Hant`."""
    tag = Language.get(code).prefer_macrolanguage()
    language, script = tag.language or code, tag.maximize().script or ""
    return _VARIETIES.get(language, language), _SCRIPTS.get(script, script)


def closest_code(language: str, codes: Iterable[str]) -> str | None:
    """Find `pob` or `pt_BR` for `pt-BR`, and `zho_Hant` for `zh-TW`; never a neighbour."""
    spoken, script = writing_of(language)
    wanted = Language.get(language)
    tags = {code: _ALIASES.get(code, code) for code in codes}

    def distance(code: str) -> tuple[bool, bool, bool, bool, str]:
        tag = Language.get(tags[code])
        return (
            writing_of(tags[code])[1] != script,
            tag.territory != wanted.territory,
            tag.territory is not None,
            # Chinese of no stated script is a mixture of both.
            (tag.script is None) == (script in ("Hans", "Hant")),
            code,
        )

    same = [one for one, tag in tags.items() if tag_is_valid(tag) and writing_of(tag)[0] == spoken]
    return min(same, key=distance, default=None)
