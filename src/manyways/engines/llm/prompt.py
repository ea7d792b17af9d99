"""What an LLM is asked: a Jinja template, packaged or the user's own, filled with a segment."""

import functools
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError, meta
from jinja2.sandbox import SandboxedEnvironment
from langcodes import Language

from manyways.engines.protocol import SourceSegment
from manyways.errors import InputError, first_line
from manyways.files import read_lines
from manyways.text.languages import Languages, base_language, language_name

PACKAGED = ("general", "hy-mt2")
JOINER = "\u2060"  # invisible; it keeps a user's text from being read as a model's control token

_HUNYUAN = re.compile(r"(?:hy|hunyuan)[-_ ]?mt", re.IGNORECASE)
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|/?(?:s|think|bos|eos|pad|(?:start|end)_of_\w+)>|\w+\|>)|\[(?=/?(?:INST|THINK)\])"
)
_PLACEHOLDER = re.compile(r"\{\d+\}")
_TAG = re.compile(r"<g\d+>")
_MAX_TEMPLATE = 20_000  # characters
_MAX_CONTEXT = 400  # characters of a note, a neighbour or one side of an example
_MAX_NOTES, _MAX_EXAMPLES = 5, 3
# Formal, then informal. Naming the pronoun works better than naming the register.
_ADDRESS = {
    "cs": ("vy", "ty"),
    "de": ("Sie", "du"),
    "el": ("εσείς", "εσύ"),
    "es": ("usted", "tú"),
    "fr": ("vous", "tu"),
    "hi": ("आप", "तुम"),
    "it": ("Lei", "tu"),
    "nl": ("u", "je"),
    "pl": ("Pan/Pani", "ty"),
    "ro": ("dumneavoastră", "tu"),
    "ru": ("вы", "ты"),
    "tr": ("siz", "sen"),
    "uk": ("ви", "ти"),
    "zh": ("您", "你"),
}


def prompt_for(model: str) -> str:
    """Name the packaged prompt that suits a model's name, as a hub, a folder or a server has it."""
    return "hy-mt2" if _HUNYUAN.search(model) else "general"


def defused(text: str) -> str:
    return _CONTROL_TOKEN.sub(lambda found: found[0] + JOINER, text)


class Prompt:
    def __init__(self, name: str, languages: Languages) -> None:
        """`name` is that of a packaged prompt, or the path of a template."""
        self._name, self._languages = name, languages
        environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
        known, source = self._values(SourceSegment("")), _read_template(name)
        try:
            used = meta.find_undeclared_variables(environment.parse(source))
            self._template = environment.from_string(source)
        except TemplateError as error:
            raise InputError(
                f"{name}:{getattr(error, 'lineno', 1)}: {first_line(error)}."
            ) from None
        if unknown := used - known.keys():
            raise InputError(f"{name}: a prompt has no {min(unknown)}. It has {', '.join(known)}.")
        if "text" not in used:
            raise InputError(f"{name} lacks the text. Write {{{{ text }}}} where it belongs.")

    def fill(self, segment: SourceSegment) -> str:
        try:
            return self._template.render(self._values(segment)).strip()
        except (TemplateError, TypeError, ValueError) as error:
            raise InputError(f"{self._name}: {first_line(error)}.") from None

    def _values(self, segment: SourceSegment) -> dict[str, Any]:
        source, target = self._languages
        context, register = segment.context, segment.register
        formal, informal = _ADDRESS.get(base_language(target), ("", ""))
        return {
            "text": defused(segment.text),
            "source_language": _name_in_prompts(source),
            "target_language": _name_in_prompts(target),
            "source_code": source,
            "target_code": target,
            "register": register or "",
            "address": {"formal": formal, "informal": informal, None: ""}[register],
            "terms": [tuple(map(_one_line, term)) for term in dict.fromkeys(segment.terms)],
            "examples": [tuple(map(_one_line, pair)) for pair in context.examples[:_MAX_EXAMPLES]],
            "notes": list(map(_one_line, context.notes[:_MAX_NOTES])),
            "before": _one_line(context.before[-_MAX_CONTEXT:]),
            "after": _one_line(context.after),
            "placeholders": _PLACEHOLDER.findall(segment.text),
            "has_tags": bool(_TAG.search(segment.text)),
        }


def _read_template(name: str) -> str:
    if name.lower() in PACKAGED:
        return files(__package__).joinpath(f"prompts/{name.lower()}.jinja").read_text("utf-8")
    if "{" in name or not Path(name).exists():
        raise InputError(f"Setting prompt: give {', '.join(PACKAGED)} or a file, not {name!r:.80}.")
    template = ""
    for line in read_lines(Path(name)):
        if len(template := f"{template}{line}\n") > _MAX_TEMPLATE:
            raise InputError(f"{name} has over {_MAX_TEMPLATE:,} characters. Shorten the prompt.")
    return template


def _one_line(text: str) -> str:
    """A line break would let a note pass for a part of the prompt."""
    return defused(" ".join(text[:_MAX_CONTEXT].split()))


@functools.lru_cache(maxsize=256)
def _name_in_prompts(code: str) -> str:
    """Name the script of a language that has two, or the model would choose."""
    language = Language.get(code)
    if language.language == "zh":
        name = (
            "Traditional Chinese" if language.maximize().script == "Hant" else "Simplified Chinese"
        )
        return f"{name} ({language.territory_name()})" if language.territory else name
    if language.language == "sr":
        return f"Serbian ({language.maximize().script_name()} script)"
    return language_name(code)
