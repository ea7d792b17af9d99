"""A sentence as the rules of either language see it: words, and the edits made to them."""

import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.resources import files

from manyways.formality.markers import Markers
from manyways.formality.markers.matcher import TAG

_TOKEN = r"""(?x)
    (?P<code> \{{[^{{}}\s]*\}} | `[^`]*` | <[^<>\s]*> | %[\w(][\w()$]* | &\#?\w+;
            | [\w@\#$]*+ (?: [\\@]\w | /(?=\w++[/.]\w) | :// | \.[a-z]{{2}} )
              [\w/\\@.:=?&%\#~-]*(?<![.:?])
            | (?<!\w)/[\w/.-]*\w )
  | (?P<word> {word} ) | \S"""
_WORDS = {
    "de": r"\w+(?:-\w+)*-?",
    "fr": r"(?i:aujourd['’]hui|quelqu['’]une?)|\w+(?:['’](?=\s?[\w{%]))?",
}
_TOKENS = {code: re.compile(_TOKEN.format(word=word)) for code, word in _WORDS.items()}
_OPENING_SIGNS = frozenset('.!?…:"„“«»‚‘([-–—•*>')


@dataclass(eq=False)
class Token:
    text: str
    start: int = 0
    kind: str = "sign"  # or "word", or "code" for a placeholder, path or address
    mark: str = ""  # formal, informal or unclear, by the markers
    is_first: bool = False  # of a sentence or quotation, where a capital says nothing
    is_capital: bool = False  # it has a capital that its place does not explain
    new: str | None = None
    before: "Token" = field(init=False, repr=False)
    after: "Token" = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.low = self.text.lower().replace("’", "'")
        self.before = self.after = self  # the edges of a sentence are their own neighbours

    def __bool__(self) -> bool:
        return bool(self.text)

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def head(self) -> "Token | None":
        """The word that this one hangs on by a hyphen, as "vous" does in "avez-vous"."""
        hyphen = self.before
        is_joined = hyphen.text == "-" and hyphen.before.end == hyphen.start == self.start - 1
        return hyphen.before if is_joined and hyphen.before.kind == "word" else None

    @property
    def tail(self) -> str:
        """The word that hangs on this one, or nothing."""
        return self.after.after.low if self.after.after.head is self else ""

    def following(self) -> Iterator["Token"]:
        token = self
        while token := token.after:
            yield token

    def preceding(self) -> Iterator["Token"]:
        token = self
        while token := token.before:
            yield token


class Sentence:
    def __init__(self, text: str, markers: Markers, source: str | None, previous: str = "") -> None:
        self.text, self.previous = text, previous
        self.address = markers.find(text, source)
        self.has_source = bool(source and markers.source_language)
        self.source_shows = functools.cache(lambda cue: markers.source_shows(source, cue))
        self.tokens = tokenize(text, markers.language)
        self.doubts: list[str] = []
        kinds = ("formal", "informal", "unclear")
        marks = {start: kind for kind in kinds for start, _ in getattr(self.address, kind)}
        for token in self.tokens:
            token.mark = marks.get(token.start, "") if token.kind == "word" else ""

    def doubt(self, token: Token, why: str = "Check {} and the words that agree with it.") -> None:
        """Warn of a word, which is quoted as it comes out."""
        self.doubts.append(why.format(repr(self._spell(token) or token.text)))

    def undo(self) -> None:
        self.doubts.clear()
        for token in self.tokens:
            token.new = None

    @property
    def warning(self) -> str:
        return " ".join(dict.fromkeys(self.doubts))

    def render(self) -> str:
        pieces, done = [], 0
        for token in self.tokens:
            if token.new is not None:
                kept, new = self.text[done : token.start], self._spell(token)
                pieces += [kept, new] if new else [kept.rstrip()]
                done = token.end
                if new.endswith(("'", "’")):
                    done += self.text[done : done + 1].isspace()
                elif token.low.endswith("'") and token.after.start == token.end:
                    pieces.append("" if new.endswith("-") else " ")
        return "".join(pieces) + self.text[done:]

    def _spell(self, token: Token) -> str:
        new = token.text if token.new is None else token.new
        new = new.replace("'", "’") if "’" in self.text else new
        if self.text.isupper() or (token.text.isupper() and token.text[1:].isupper()):
            return new.upper()
        # In German, a capital inside a sentence belongs to the polite form.
        is_own_capital = token.text[0].isupper() and (token.is_first or token.tail == "vous")
        return new[:1].upper() + new[1:] if is_own_capital else new


def tokenize(text: str, language: str) -> list[Token]:
    found = (one for one in _TOKENS[language].finditer(text) if not TAG.fullmatch(one[0]))
    tokens = [Token(one[0], one.start(), one.lastgroup or "sign") for one in found]
    edge, is_first, has_case = Token(""), True, not text.isupper()
    for before, token, after in zip([edge, *tokens], tokens, [*tokens[1:], edge], strict=False):
        token.before, token.after = before, after
        if token.kind != "sign":
            token.is_first = is_first
            token.is_capital = has_case and not is_first and token.text[0].isupper()
            is_first = is_first and not any(map(str.isalnum, token.text))
        elif token.text in ".!?…:":
            is_first = True
        elif token.text in _OPENING_SIGNS and not (before and before.end == token.start):
            opens_word = after.start == token.end and after.kind != "sign"
            is_first = is_first or token.text != "»" or opens_word
    return tokens


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@functools.cache
def lemmas(language: str) -> Mapping[str, str]:
    """Map each inflected form to its dictionary form. Case counts."""
    from simplemma.strategies.dictionaries import DEFAULT_DICTIONARY_FACTORY  # slow to load

    return DEFAULT_DICTIONARY_FACTORY.get_dictionary(language)


@functools.cache
def learnt_table(name: str) -> dict[str, float]:
    """Read a table that experiments/rewriter_tables.py wrote."""
    lines = (files(__package__) / "tables" / name).read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {key: float(value) for key, value in rows}
