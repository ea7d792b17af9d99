"""Language codes, the pair of them that `--langs` names, and the two registers."""

import functools
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self, get_args

from langcodes import Language, tag_is_valid
from langcodes.tag_parser import LanguageTagError

from manyways.errors import InputError

Register = Literal["formal", "informal"]
REGISTERS: tuple[Register, Register] = get_args(Register)


class Languages(NamedTuple):
    source: str
    target: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `en-de`, or `en-US:pt-BR` where a code has a hyphen of its own."""
        text = str(text)  # a translator's own `languages` will do too
        codes = text.strip().split(":" if ":" in text else "-")
        one_regional_code = re.fullmatch("[a-z]+-[A-Z]{2}", text)
        try:
            if len(codes) == 2 and not one_regional_code:
                return cls(*(Language.get(code, normalize=False).to_tag() for code in codes))
        except LanguageTagError:
            pass
        raise InputError(
            f"Cannot read the languages {text!r}. Give source and target, as en-de or en-US:pt-BR."
        )

    def __str__(self) -> str:
        return (":" if "-" in self.source + self.target else "-").join(self)


def parse_languages(text: str | None) -> Languages | None:
    return None if text is None else Languages.parse(text)


@functools.lru_cache(maxsize=1024)
def base_language(code: str) -> str:
    return Language.get(code).language or code


@functools.lru_cache(maxsize=1024)  # asked again for every unit of a file
def matches(wanted: str, found: str) -> bool:
    """Tell whether `found` is a code of the language, and of any region or script, wanted."""
    try:
        asked, given = Language.get(wanted), Language.get(found)
    except LanguageTagError:
        return False
    return (
        asked.language == given.language
        and asked.territory in (None, given.territory)
        and asked.script in (None, given.script)
    )


def standard_code(text: str) -> str | None:
    """Return `pt-BR` for a file's `PT_br` or `pt_BR.UTF-8@euro`, and None for what is no code."""
    code = re.split("[.@]", text.strip())[0]
    if not tag_is_valid(code) or not (language := Language.get(code, normalize=False)).language:
        return None
    return language.to_tag()


def is_code(text: str) -> bool:
    """Tell whether `text` is a two-letter code, with or without a region."""
    return bool(re.fullmatch("[a-z]{2}([-_][A-Za-z]{2,4})?", text)) and tag_is_valid(text)


def language_of(label: str) -> str | None:
    """Return the code that a heading such as `de-AT` or `German` stands for, if any."""
    if is_code(label):
        return Language.get(label, normalize=False).to_tag()
    try:
        code = Language.find(label).to_tag()
    except LookupError:
        return None
    return code if is_code(code) and names_language(label, code) else None


def language_name(code: str) -> str:
    language = Language.get(code)
    return language.display_name() if language.is_valid() else code


def names_language(label: str, code: str, spoken: Iterable[str] = ()) -> bool:
    """Tell whether a heading such as `DE`, `de-AT`, `German` or `Deutsch` means `code`.

    A name may be in English, in the language itself or in one of those `spoken`.
    """
    label = label.strip()
    if matches(code, label) or label.lower() == code.lower():
        return True
    if not tag_is_valid(code) and len(code) > 3:  # a name that is no language, such as "formal"
        return False
    base = Language.get(base_language(code))
    name = label.partition("(")[0].strip().casefold()  # German (Austria)
    names = (base.display_name(each).casefold() for each in ("en", str(base), *spoken))
    return base.is_valid() and name in names


def opposite(register: Register) -> Register:
    return "informal" if register == "formal" else "formal"


def parse_register(name: str) -> Register:
    for register in REGISTERS:
        if register == str(name).strip().lower():
            return register
    raise InputError(f"Unknown formality {name!r}. Choose formal or informal.")
