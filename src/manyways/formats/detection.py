"""Telling a document from plain text, and both from what `translate` cannot take.

Read as plain lines, a file of keys and values would have its keys translated. So other formats are
refused: by their extension, unless it is also a language's code, or by a start that no prose has.
An extension in the registry is never refused.
"""

import re
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from manyways.errors import InputError
from manyways.files import BOM, decode, describe, read_chunks, suffix_of
from manyways.formats.protocol import Format
from manyways.formats.registry import document_by_name, document_by_suffix, document_choices
from manyways.formats.strings.format import StringFormat

SAMPLE_LINES = 200  # that are enough to tell a format

_EXPORT = "Export it as XLIFF from your translation tool"
_CONVERT = "Convert it to PO or XLIFF, as your translation tool or translate-toolkit does"


class _Unsupported(NamedTuple):
    """A format that is refused."""

    name: str
    suffixes: str = ""
    remedy: str = _CONVERT


_MEMORY = _Unsupported("a translation memory", ".tmx .sdltm", "It has nothing to fill")
_ANDROID = _Unsupported("part of an Android resource file", remedy="Give the whole strings.xml")
_XML = _Unsupported(
    "XML, but not XLIFF or Android's strings",
    ".xml .resx .resw .xaml .svg .plist .stringsdict .dita .ditamap .tbx .wxl .ui .glade .xib "
    ".storyboard .xtb .grd .adml .ttx .txml",
)
_RENAME = "If it holds an app's strings, give it a name that ends in"
_JSON = _Unsupported(
    "JSON", ".jsonl .ndjson .json5 .jsonc .hjson .resjson .ipynb", f"{_RENAME} .json"
)
_ARB = _Unsupported("an ARB file", remedy=f"{_RENAME} .arb")
_YAML = _Unsupported("YAML", ".neon", f"{_RENAME} .yml")
_PROPERTIES = _Unsupported(
    "a file of keys and values",
    ".ini .toml .cfg .conf .ftl .desktop .dtd .ent .inc .lang .lng .islu .inf .vdf "
    ".env .nls .nsh .nlf",
)
_STRINGS = _Unsupported("an Apple strings file", remedy=f"{_RENAME} .strings")
_SUBTITLES = _Unsupported(
    "a subtitle file",
    ".ass .ssa .sbv .ttml .dfxp .sub .smi .scc .lrc",
    "Save it as an .srt or .vtt file",
)
_MARKDOWN = _Unsupported("Markdown", remedy="Give it a name that ends in .md")
_RST = _Unsupported("reStructuredText", ".rst", "Get PO files from Sphinx's gettext builder")
_TABLE = _Unsupported("a table", ".csv .tsv .tab", "Save the column to translate as a text file")
_CODE = _Unsupported(
    "source code",
    ".py .js .jsx .mjs .tsx .vue .php .java .kt .swift .c .h .cpp .hpp .go .rb .lua .css .sql .rc "
    ".rc2 .rpy .nsi .iss .cjs .svelte .astro .dart .rs .cc .m .mm .vb .scala .pm .tcl .ps1 .psd1 "
    ".qml .scss .erb .haml .twig .jinja .j2 .liquid .mustache .jsp .aspx .cshtml .razor",
    "Extract its strings to a PO file, as xgettext does",
)
_OFFICE = _Unsupported(
    "an office document",
    ".xls .xlsx .xlsm .ppt .pptx .ods .odp .pdf .idml .epub .xlsb .indd .icml .mif",
    _EXPORT,
)
_BINARY = _Unsupported("not text", remedy="If it is UTF-16, save it with a byte-order mark")
_BY_SUFFIX = {
    suffix: other
    for other in (
        *(_MEMORY, _XML, _JSON, _YAML, _PROPERTIES, _STRINGS, _SUBTITLES),
        *(_MARKDOWN, _RST, _TABLE, _CODE, _OFFICE),
        _Unsupported(
            "a Qt translation file or TypeScript", ".ts", "Convert Qt's to PO with lconvert"
        ),
        _Unsupported(
            "a LaTeX, AsciiDoc or Texinfo document",
            ".tex .adoc .asciidoc .texi",
            "Convert it to PO with po4a",
        ),
        _Unsupported("MDX", ".mdx", "If it has no imports or JSX, give it a name that ends in .md"),
        _Unsupported(
            "a Word document of another kind than .docx",
            ".doc .docm .dot .dotx .rtf .odt",
            "Save it as .docx",
        ),
        _Unsupported("a compiled catalogue", ".mo .gmo", "Get its PO file with msgunfmt"),
        _Unsupported(
            "a package", ".sdlppx .sdlrpx .mqxlz .xcloc", "Take its XLIFF files out of it"
        ),
    )
    for suffix in other.suffixes.split()
}

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|^/\*.*?(?:\*/|\Z)", re.DOTALL | re.MULTILINE)
_ROOT = re.compile(
    r"\s*+(?P<prologue>(?:<[?!](?:xml|doctype)[^>]*+>[\s\]>]*+)*+)(?:<(?:\w+:)?(?P<name>\w+))?",
    re.IGNORECASE,
)
_ROOTS = {"xliff": ".xlf", "tmx": ".tmx", "resources": ".xml"}  # and their formats' extensions
_PO = re.compile(r'(?:\s*+(?:#|domain\s*+").*+)*+\s*+msg(?:id|ctxt)\s*+"(?s:.*?)\bmsgstr\s*+["\[]')
_JSON_START = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"[^"\n]*+"\s*+:|\s*+\[\s*?\n\s*+"')
_ARB_START = re.compile(rb'[\s\x80-\xff]*+\{\s*+["}]')
_CUE = re.compile(r"\AWEBVTT\b|^[\d:]{5,9}[,.]\d{3} --> \d|\A\[Script Info]", re.MULTILINE)
_FENCE_OR_FRONT_MATTER = re.compile(r"^```[\w+-]*+$|\A---\n\w+:.*+\n(?:.*+\n)*?---$", re.MULTILINE)
_DIRECTIVE = re.compile(r"^\.\. [\w:-]+::.*+\n\n? {2,}\S", re.MULTILINE)
_DEFINITION = re.compile(  # as in a DTD, NSIS, Ren'Py and Hjson
    r"""^<!ENTITY\ ++[\w.-]++\ ++["'] | ^\ *+LangString\ \w++\ ++[$\d]
    | ^translate\ \w++\ \w++:\n\n?\ | \A\{\n\ ++[\w.-]++:\ """,
    re.VERBOSE | re.MULTILINE,
)
_PROGRAM = re.compile(r"#!/|<\?php|\\documentclass")
_DECLARATION = re.compile(
    r"""^(?:\#(?:include\ ?[<"]|(?:define|ifndef)\ [A-Z_]{2}) | from\ [\w.]++\ import\ [\w(*]
    | import\ (?:[\w.]++(?:\ as\ \w++)?;?$ | .{1,200}\ from\ ["']) | package\ [\w.]++;$
    | \ *+(?:def|fn|func|function)\ \w++\( | class\ \w++(?:\(.*\))?:$)""",
    re.VERBOSE | re.MULTILINE,
)

_REMARK = re.compile(r"\s*+(?:[#;!]|//|---$|$)")
_KEY = r"[^\W\d][\w.-]*+"
_YAML_LINE = re.compile(rf"""\s*+(?:- )?(["']?)(?P<key>{_KEY})\1:(?: ++(?P<value>.*))?$""")
_ASSIGNMENT = re.compile(rf"\s*+[-.]?{_KEY}(?:\[\w+])?\s*+=(?!=)")
# A sentence that starts with an equation: its value is a number, or its variable a single letter.
_EQUATION = re.compile(
    r"\s*+(?:[^\W\d_]++ ?= ?[-+(]?\d|[^\W\d_]\d? ?= ?+(?![A-Z][a-z]|[\"'])).*? [^\W\d]{2}"
)
_SECTION = re.compile(r"\s*+\[[^\[\]]+\]\s*+$")
_STRINGS_LINE = re.compile(r'\s*+"(?:[^"\\]|\\.)*+"\s*+=\s*+".*";')
_RESOURCE = re.compile(r"\s*+<(?:string|string-array|plurals)\s++name=")
_IDENTIFIER = re.compile(r"[a-z][a-z\d]*+(?:[A-Z][a-z\d]++)++|[A-Za-z\d]++(?:[_.][A-Za-z\d]++)++")
_FILE_NAME = re.compile(r".*\.(?:txt|pdf|png|jpg|csv|html?|xml|json|log|py|js|c|h|com|org|net)")
_KEY_HEADING = re.compile(r'(?i)"?(?:id|key|string.?id)"?([,;\t])"?\w')
_LOG_LEVELS = {"error", "warning", "note", "hint", "info", "fatal", "usage", "debug"}
_STATEMENT = re.compile(r"\s*+(?:(?:const|let|var) \w++ ?[=:]|.*\w\(.*\);$|.* \{$|\}[;,)]*+$)")


def format_of(path: Path) -> Format | None:
    """Return a document's format, by its name or else its start, and None for plain text."""
    if registered := _by_name(path):
        return registered
    start = next(read_chunks(path), b"") if path.is_file() else b""
    text = next(decode([start], describe(path), "latin-1")).removeprefix(BOM)  # any bytes will do
    found, named = _by_content(re.sub("\r\n?", "\n", text)), _BY_SUFFIX.get(suffix_of(path))
    if found is not None and not isinstance(found, _Unsupported) and named in (None, _XML, _CODE):
        return found
    if other := found if named is None else named:
        assert isinstance(other, _Unsupported)
        raise _refusal(path, other)
    return None


def refuse_unless_plain(lines: Sequence[str], path: Path) -> None:
    """Judge the first lines of a stream, which has no name to tell its format by."""
    found = _by_content("\n".join(lines))
    if isinstance(found, _Unsupported):
        raise _refusal(path, found)
    # A page that is whole on its line is a text with tags like any other.
    if found and not (found is document_by_suffix(".html") and "</html>" in lines[0].lower()):
        raise InputError(
            f"{describe(path)} is {document_choices()}, which cannot be taken line by line. "
            "Save it, and give its name to manyways translate."
        )


def document_format(path: Path, out: Path) -> Format:
    """Return the format of `path`. Nothing is converted, so `out` must not name another.

    A string file's format is bound to `out`, since it fills only the keys which that lacks.
    """
    if (kind := format_of(path)) is None:
        raise InputError(
            f"{path} is not {document_choices()}. Give plain text to Translator.translate_all."
        )
    is_other = suffix_of(out) in _BY_SUFFIX and suffix_of(out) not in (suffix_of(path), ".xml")
    named = None if suffix_of(out) == ".xml" else document_by_name(out)
    if named is not kind and (named or is_other):
        raise InputError(f"{out} would be in the format of {path}. Give it the same extension.")
    return kind.into(out) if isinstance(kind, StringFormat) else kind


def _by_name(path: Path) -> Format | None:
    """Much else ends in .xml, and .arb is a code of Arabic, so for those the content decides."""
    if suffix_of(path) == ".arb" and path.is_file():
        start = next(read_chunks(path), b"").replace(b"\0", b"")
        return document_by_name(path) if _ARB_START.match(start) else None
    return None if suffix_of(path) == ".xml" else document_by_name(path)


def _by_content(text: str) -> Format | _Unsupported | None:
    first = text.partition("\n")[0]
    if "\0" in first and not first.replace("\0", "").isprintable():
        return _BINARY
    if _PO.match(text):
        return document_by_suffix(".po")
    text = _COMMENT.sub("", text)
    return _by_root(text) or _by_signature(text) or _by_lines(text.split("\n")[:SAMPLE_LINES])


def _by_root(text: str) -> Format | _Unsupported | None:
    """Without a prologue, a line may well start with a tag of its own, as `<b>Stop</b>` does."""
    root = _ROOT.match(text)
    assert root
    prologue, name = root["prologue"].lower(), (root["name"] or "").lower()
    if name == "html" or "<!doctype html" in prologue:
        return document_by_suffix(".html")
    if name in _ROOTS and (prologue or re.match(r"\s+[\w:]+=|>\s*<", text[root.end() :])):
        return document_by_suffix(_ROOTS[name]) or _BY_SUFFIX[_ROOTS[name]]
    is_alone = name and re.match(r"[^<>]*+>\n[ \t]+<\w", text[root.end() :])
    return _XML if prologue or is_alone else None


def _by_signature(text: str) -> _Unsupported | None:
    if _JSON_START.match(text):
        return _ARB if '"@@locale"' in text else _JSON
    signs = (
        (_CUE, _SUBTITLES),
        (_FENCE_OR_FRONT_MATTER, _MARKDOWN),
        (_DIRECTIVE, _RST),
        (_DEFINITION, _PROPERTIES),
    )
    is_code = _PROGRAM.match(text) or len(_DECLARATION.findall(text)) > 1
    return next((other for sign, other in signs if sign.search(text)), _CODE if is_code else None)


def _by_lines(lines: list[str]) -> _Unsupported | None:
    lines = [line[:500] for line in lines if not _REMARK.match(line)]
    if not lines:
        return None

    def share(fits: Callable[[str], object], among: Sequence[str] = lines) -> float:
        return sum(bool(fits(line)) for line in among) / max(len(among), 1)

    if share(_STRINGS_LINE.match) > 0.5:
        return _STRINGS
    if share(_RESOURCE.match) > 0.5:
        return _ANDROID
    # An indented line goes on with the value above it.
    keyed = [line for line in lines if not (line[0].isspace() or _SECTION.match(line))]
    is_one_key = len(lines) == 1 and _is_key(lines[0].partition("=")[0].strip())
    is_assignments = share(_ASSIGNMENT.match, keyed) > 0.8 and share(_EQUATION.match) <= 0.5
    if is_assignments and (len(lines) > 1 or is_one_key):
        return _PROPERTIES
    if _is_yaml(lines):
        return _YAML
    if len(lines) > 1 and _is_table(lines):
        return _TABLE
    return _CODE if len(lines) > 2 and share(_STATEMENT.match) > 0.4 else None


def _is_yaml(lines: Sequence[str]) -> bool:
    """`Tom: Hello.` and `error: no such file` are prose, so the keys must look like keys."""
    pairs: list[re.Match[str]] = []
    is_nested = False
    for line, following in zip(lines, [*lines[1:], " "], strict=True):
        if pair := _YAML_LINE.match(line):
            if not pair["value"] and following[0] not in " -":  # a label, with nothing under it
                return False
            is_nested |= bool(pairs) and line[0] in " -"
            pairs.append(pair)
        elif line[0] not in " -":
            return False
    keys, values = [pair["key"] for pair in pairs], [pair["value"] or '"' for pair in pairs]
    if len(keys) < 2 or _LOG_LEVELS.issuperset(keys) or any(map(_FILE_NAME.fullmatch, keys)):
        return False
    if 3 * sum(map(_is_key, keys)) > 2 * len(keys):
        return True
    if not all(key[0].islower() for key in keys[is_nested:]):
        return False
    if is_nested or all(value[0] in "\"'|>" for value in values):
        return True
    # In a chat, speakers come again; and a manual explains each name at length.
    is_terse = len(set(keys)) == len(keys) and statistics.median(map(len, values)) < 40
    return is_terse and (len(keys) > 3 or not any(value[0].islower() for value in values))


def _is_table(lines: Sequence[str]) -> bool:
    if heading := _KEY_HEADING.match(lines[0]):
        return all(heading[1] in line for line in lines[:3])
    cells = [re.match(r'"?([\w.]++)"?(?:\t|[,;]\S)', line) for line in lines[1:]]
    return all(cell and _is_key(cell[1]) for cell in cells) and len(cells) > 1


def _is_key(word: str) -> bool:
    return (
        bool(_IDENTIFIER.fullmatch(word)) and word[0].isalpha() and not _FILE_NAME.fullmatch(word)
    )


def _refusal(path: Path, other: _Unsupported) -> InputError:
    return InputError(
        f"{describe(path)} is {other.name}. {other.remedy}. "
        f"Give plain text, or for translate {document_choices()}."
    )
