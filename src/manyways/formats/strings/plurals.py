"""The plural forms that a language needs, by CLDR, and what to translate for each."""

import contextlib
import functools
from collections.abc import Mapping
from dataclasses import replace

from babel import Locale, UnknownLocaleError
from babel.plural import PluralRule as CldrRule

from manyways.formats.po.header import PluralRule
from manyways.formats.po.messages import Form, plural_sources
from manyways.formats.strings.tree import CATEGORIES, Need, Node, PluralKey, WantedForm
from manyways.text.languages import Languages, base_language
from manyways.text.syntax.gettext_flags import FormatFlag


@functools.lru_cache(maxsize=64)
def counts_by_category(language: str, is_ordinal: bool = False) -> dict[str, tuple[int, ...]]:
    """Map each of a language's categories to the counts from 0 to 200 that it serves."""
    rule = CldrRule({"one": "n is 1"})
    for code in (base_language(language), language):
        with contextlib.suppress(UnknownLocaleError, ValueError):
            locale = Locale.parse(code, sep="-")
            rule = locale.ordinal_form if is_ordinal else locale.plural_form
    return {
        category: tuple(count for count in range(201) if rule(count) == category)
        for category in CATEGORIES
        if category in rule.tags or category == "other"
    }


def is_one_language(languages: Languages) -> bool:
    return base_language(languages.source) == base_language(languages.target)


def source_category(
    category: str, sources: Mapping[str, object], languages: Languages, is_ordinal: bool
) -> str:
    """Choose the source's form that a form of the target translates."""
    counts = counts_by_category(languages.target, is_ordinal).get(category)
    # Latvian's `zero` serves 10 and 20 too, which "No files" does not.
    is_alike = counts is None or counts == (0,) or is_one_language(languages)
    if category in sources and is_alike:
        return category
    return "one" if category == "one" and "one" in sources and not is_ordinal else "other"


def form_to_translate(
    category: str,
    sources: Mapping[str, str],
    languages: Languages,
    is_ordinal: bool,
    syntax: FormatFlag | None,
) -> Form:
    """Word a form's source so that it suits its counts, with one of them as an example."""
    like = source_category(category, sources, languages, is_ordinal)
    categories = list(counts_by_category(languages.target))
    if like == "zero" or is_ordinal or is_one_language(languages) or category not in categories:
        return Form(sources[like])
    plural = sources["other"]
    forms = plural_sources(sources.get("one", plural), plural, _rule(languages.target), syntax)
    form = forms[categories.index(category)]
    return Form(plural, 1, 1) if category == "one" and "one" not in sources else form


@functools.lru_cache(maxsize=64)
def _rule(language: str) -> PluralRule:
    counts = list(counts_by_category(language).values())
    forms = {count: form for form, served in enumerate(counts) for count in served}
    return PluralRule(
        len(counts), lambda count: forms[count if count <= 200 else 100 + count % 100]
    )


def give_target_forms(root: Node, languages: Languages, *, is_sorted: bool) -> None:
    """Change each plural of a source's tree into the forms of the target language."""
    for parent in list(root.walk()):
        plurals: dict[tuple[str, bool], dict[str, Node]] = {}
        for child in parent.children:
            if (key := child.plural) and len(_texts_in(child)) == 1:
                plurals.setdefault((key.stem, key.is_ordinal), {})[key.category] = child
        taken = {child.key for child in parent.children if not child.plural} if plurals else set()
        new: dict[Node, list[Node]] = {}
        for forms in plurals.values():
            if "other" in forms:
                new |= _target_forms(forms, languages, taken)
        if new:
            parent.children = [one for old in parent.children for one in new.get(old, [old])]
            if is_sorted:
                parent.children.sort(key=lambda child: child.key)
                for child in parent.children:
                    child.gap = None


def _texts_in(node: Node) -> list[Node]:
    return [one for one in node.walk() if one.is_text]


def _target_forms(
    forms: dict[str, Node], languages: Languages, taken: set[str]
) -> dict[Node, list[Node]]:
    """Map each of the source's forms to those that take its place."""
    sources = {category: _texts_in(node)[0].text for category, node in forms.items()}
    model = forms["other"].plural
    assert model
    wanted: dict[str, Node] = {}
    needed = set()
    for category, suffix, need in _suffixes(model, forms, languages):
        if model.stem + suffix in taken or suffix in wanted:
            continue
        if category == "one" and "one" not in forms and model.stem in taken:
            need = "never"  # i18next falls back on the bare key, which is the singular
        node = forms.get(category)
        if node is None or node.key != model.stem + suffix:
            node = _clone(node or forms["other"])
            node.key, node.respelled = model.stem + suffix, suffix
            node.start, node.end, node.gap, node.anchor = node.head, node.value[1], None, None
        _texts_in(node)[0].wanted = WantedForm(model._replace(category=category), sources, need)
        wanted[suffix] = node
        if need != "never":
            needed.add(node)
    first, *rest = forms.values()
    if needed == set(forms.values()):  # so they keep their order and their places
        return {first: [first, *(node for node in wanted.values() if node not in needed)]}
    gap = first.gap
    for node in wanted.values():
        node.gap, gap = (gap, None) if node in needed else (None, gap)
    return {first: list(wanted.values())} | {node: [] for node in rest}


def _clone(node: Node) -> Node:
    clones = {child: _clone(child) for child in node.children}
    for clone in clones.values():  # a text's state is its sibling
        clone.state = clone.state and clones.get(clone.state, clone.state)
    return replace(node, children=list(clones.values()))


def _suffixes(
    key: PluralKey, forms: Mapping[str, Node], languages: Languages
) -> list[tuple[str, str, Need]]:
    """List each category with the end of its key, and whether a translation needs it."""
    counts = counts_by_category(languages.target, key.is_ordinal)
    if key.is_numbered:
        used = [category for category, served in counts.items() if served]
        # i18next falls back on the bare key, so a language with one form may use either.
        if len(used) == 1:
            return [("other", "", "rare"), ("other", "_0", "never"), ("other", "_plural", "never")]
        ends = ["", "_plural"] if len(used) == 2 else [f"_{at}" for at in range(len(used))]
        return [
            *((category, end, "always") for category, end in zip(used, ends, strict=True)),
            ("one", "", "never"),
            ("other", "_plural", "never"),
        ]

    def need(category: str) -> Need:
        if is_one_language(languages):
            return "always" if category in forms else "never"
        if category not in counts:  # Rails, i18next and Apple use a `zero` in any language
            return "always" if category == "zero" and category in forms else "never"
        return "always" if counts[category] or category == "other" else "rare"

    return [(category, key.joint + category, need(category)) for category in CATEGORIES]
