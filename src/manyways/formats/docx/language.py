"""The proofing language of a Word document, and the direction of its text."""

import functools

from langcodes import Language
from lxml import etree

from manyways.formats.xml.pieces import Element, name_of
from manyways.text.languages import Languages

_RIGHT_TO_LEFT = {"Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm"}
_EAST_ASIAN = {"Hans", "Hant", "Jpan", "Kore"}
_COMPLEX = {*_RIGHT_TO_LEFT, "Thai", "Laoo", "Khmr", "Mymr", "Deva", "Beng", "Taml", "Telu"}
_COMPLEX |= {"Gujr", "Guru", "Knda", "Mlym", "Orya", "Sinh", "Tibt"}
# Word refuses properties out of the schema's order. These may follow each of those that we add.
_AFTER_LANG = "eastAsianLayout specVanish oMath rPrChange"
_FOLLOWERS = {
    "lang": _AFTER_LANG,
    "rtl": f"cs em lang {_AFTER_LANG}",
    "bidi": """adjustRightInd snapToGrid spacing ind contextualSpacing mirrorIndents
        suppressOverlap jc textDirection textAlignment textboxTightWrap outlineLvl divId cnfStyle
        rPr sectPr pPrChange""",
}


def set_default_language(styles: Element, languages: Languages) -> bool:
    """Set the language of all styles, and tell whether they have a default to hold it."""
    if (defaults := styles.find("{*}docDefaults/{*}rPrDefault")) is not None:
        _child(_child(defaults, "rPr"), "lang")
    for lang in styles.iter("{*}lang"):
        _name_language(lang, languages.target)
    return defaults is not None


def set_language(paragraph: Element, languages: Languages, *, has_default: bool) -> None:
    runs = [run for run in paragraph.iter(_named(paragraph, "r")) if run.find("{*}t") is not None]
    if "drawingml" in str(paragraph.tag):  # in a chart or a diagram
        for properties in paragraph.iterfind("{*}r/{*}rPr"):
            properties.set("lang", _locale(languages.target)[0])
        return
    for run in () if has_default else runs:
        _child(_child(run, "rPr"), "lang")
    for lang in paragraph.iter("{*}lang"):
        _name_language(lang, languages.target)
    was_leftward, is_leftward = (_locale(code)[1] in _RIGHT_TO_LEFT for code in languages)
    if was_leftward != is_leftward:
        switches = [_child(_child(run, "rPr"), "rtl") for run in runs]
        for switch in [*switches, _child(_child(paragraph, "pPr"), "bidi")]:
            switch.set(_named(switch, "val"), str(int(is_leftward)))


def _name_language(lang: Element, language: str) -> None:
    """Word keeps a language for each of three groups of scripts."""
    code, script = _locale(language)
    group = "eastAsia" if script in _EAST_ASIAN else "bidi" if script in _COMPLEX else "val"
    lang.set(_named(lang, group), code)


@functools.cache
def _locale(language: str) -> tuple[str, str | None]:
    """Return a code with a region, by which Word chooses a dictionary, and the script."""
    given = Language.get(language, normalize=False)
    likely = given.maximize()
    script = None if likely.script in _EAST_ASIAN else given.script
    return "-".join(filter(None, (given.language, script, likely.territory))), likely.script


def _named(like: Element, name: str) -> str:
    return etree.QName(etree.QName(like).namespace, name).text


def _child(parent: Element, name: str) -> Element:
    """Return a property or a group of them, which is added in its place if it is missing."""
    if (child := parent.find(tag := _named(parent, name))) is not None:
        return child
    later = _FOLLOWERS.get(name, "").split()
    places = (
        at
        for at, other in enumerate(parent)
        if not later
        or name_of(other) in later
        or other.tag != _named(parent, name_of(other) or "_")
    )
    parent.insert(next(places, len(parent)), child := parent.makeelement(tag))
    return child
