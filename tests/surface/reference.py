"""Writes the manual's reference pages from the code: `make reference`."""

import enum
import inspect
import re
from pathlib import Path

import annotated_types

from tests.surface import offered

DOCS = Path(__file__).parents[2] / "docs"
WRITTEN = "<!-- Written by `make reference`. -->"

# The pages that explain each command and its settings.
PAGES = {
    "check": ["checking", "detectors", "string-files"],
    "review": ["reviewing"],
    "clean": ["checking"],
    "select": ["selecting"],
    "score": ["selecting"],
    "convert": ["corpora"],
    "train": ["training", "objectives", "selecting", "formality"],
    "translate": [
        "translating",
        "formality",
        "drafts",
        "memory",
        "llms",
        "documents",
        "string-files",
    ],
    "restyle": ["formality"],
    "rerank": ["formality"],
    "evaluate": ["evaluating"],
    "models": ["models", "llms"],
    "ratings sheets": ["ratings"],
    "ratings table": ["ratings"],
    "export": ["models"],
    "serve": ["serving"],
    "experiment": ["experiments"],
}
# Of these classes, only the members listed are public.
PUBLIC_MEMBERS = {
    "Finding": {"reason", "severity", "message", "source_spans", "target_spans"},
    "Pair": {"id", "source", "target", "other_targets", "line", "targets"},
    "Translator": {"has_formality", "translate", "translate_all", "restyle", "restyle_all"},
}
ALSO = {
    "check": "`clean` takes the same.",
    "train": "`score` takes the same. `preset` names [a set](objectives.md#latent-variables).",
    "translate": "`restyle`, `evaluate` and `serve` take these too.",
}
BOUNDS = {
    annotated_types.Ge: "≥ {0.ge:,}",
    annotated_types.Gt: "> {0.gt:,}",
    annotated_types.Le: "≤ {0.le:,}",
    annotated_types.Lt: "< {0.lt:,}",
}
KINDS = {"bool": "`true`, `false`", "tuple": "a list", "Path": "a path"}
KINDS |= {"int": "a whole number", "float": "a number"}


def table(*rows):
    rows = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def link(page):
    title = (DOCS / f"{page}.md").read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
    return f"[{title}]({page}.md)"


def commands_page():
    yield "# Commands"
    yield (
        "Results go to standard output, and progress and warnings to standard error. The exit\n"
        "status is 0 for success, 1 for a failed job and 2 for bad usage or input. Anything\n"
        "without a flag is a [setting](settings.md)."
    )
    for name, (summary, flags) in offered.commands().items():
        yield f"## {name}"
        yield f"{' '.join(summary.split())} See {', '.join(map(link, PAGES[name]))}."
        yield table(["Argument", "Meaning"], *map(flag_row, flags))


def flag_row(flag):
    usage = f"{flag.name} {flag.value}".strip()
    repeats = flag.repeats and "repeat" not in flag.help.lower()
    return [f"`{usage}`", flag.help + " Required." * flag.required + " Repeatable." * repeats]


def settings_page():
    yield "# Settings"
    yield (
        "Give a setting as `--set name=value`, in a TOML file with `--config`, or in Python as\n"
        '`settings={"name": value}`. Flags override `--set`, which overrides the file. The page\n'
        "beside each gives its meaning and default."
    )
    for command in offered.SETTINGS:
        yield f"## {command}"
        if command in ALSO:
            yield ALSO[command]
        rows = (
            [f"`{name}`", takes(field), link(page_of(command, name))]
            for name, field in offered.own_settings(command).items()
        )
        yield table(["Setting", "Takes", "Page"], *rows)
    yield "## The environment"
    yield table(
        ["Variable", "Sets"],
        ["`MANYWAYS_MODEL`, `MANYWAYS_ENGINE`", "[The default model, and what runs it](models.md)"],
        [
            "`MANYWAYS_CACHE`",
            "The folder of [detectors' results](checking.md#the-cache), "
            "[converted models](models.md) and [memories' indexes](memory.md)",
        ],
        [
            "`MANYWAYS_DATA`",
            "The folder of the server's [stored glossaries](serving.md#glossaries)",
        ],
        ["`MANYWAYS_API_KEY`", "[The server's key](serving.md#access)"],
        ["`MANYWAYS_LLM_KEY`", "[The key of an LLM's server](llms.md)"],
        [
            "`HF_HOME`, `HF_TOKEN`, `HF_HUB_OFFLINE`",
            "[Downloads](models.md)",
        ],
    )


def takes(field):
    if choices := offered.choices_of(field.annotation):
        return ", ".join(f"`{choice}`" for choice in choices)
    annotation = str(field.annotation)
    kind = next((kind for name, kind in KINDS.items() if name in annotation), "text")
    bounds = [BOUNDS[type(one)].format(one) for one in field.metadata if type(one) in BOUNDS]
    return ", ".join([kind, *bounds])


def page_of(command, setting):
    """Find the page that explains a setting. One that is explained nowhere is an error."""
    group, _, bare = setting.rpartition(".")
    texts = {page: (DOCS / f"{page}.md").read_text(encoding="utf-8") for page in PAGES[command]}
    within = {page: text for page, text in texts.items() if f"{group}." in text}
    in_table, in_prose = r"(?m)^\|[^|]*`{}[`=]", r"[` ]{}[`=]"
    for pattern, name, among in (
        (in_table, setting, texts),
        (in_prose, setting, texts),
        (in_table, bare, within),
    ):
        for page, text in among.items():
            if re.search(pattern.format(re.escape(name)), text):
                return page
    raise LookupError(f"No page explains the setting {setting} of {command}.")


def python_page():
    yield "# Python"
    yield (
        "What this page lists is the public interface, together with what\n"
        "[objectives](objectives.md#your-own-objective) and\n"
        "[detectors](detectors.md#your-own-detector) may use. Everything else is internal.\n"
        "Arguments mean what the [flags](commands.md) of the same names do. Of the classes, build\n"
        "only `Pair` yourself; those from `Score` on are reached through fields, and are not\n"
        "imported from `manyways`. Notices go to the `manyways` logger."
    )
    names = offered.python_names()
    for name in sorted(names, key=lambda name: inspect.isclass(names[name])):
        thing = names[name]
        yield f"## {name}"
        if isinstance(thing, enum.EnumType):
            yield "See [Reasons](checking.md#reasons)."
        elif not thing.__doc__.startswith(f"{name}("):  # as a dataclass without one has
            yield inspect.getdoc(thing)
        if inspect.isfunction(thing):
            yield code(definition(name, thing))
        else:
            bases = "".join(f"({b.__name__})" for b in thing.__bases__ if b is not object)
            members = offered.members(thing)
            public = PUBLIC_MEMBERS.get(name, members)
            described = (member(thing, key, members[key]) for key in members if key in public)
            body = [f"    {line}" for lines in described for line in lines]
            yield code([f"class {name}{bases}:" + ("" if body else " ..."), *body])


def code(lines):
    return "\n".join(["```python", *lines, "```"])


def definition(name, function):
    lines = []
    for parameter in offered.parameters(function):
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        spelled = f"{parameter.name}: {offered.spelled(parameter.annotation)}{default}"
        lines.append(spelled.replace("'", '"'))
    result = offered.spelled(inspect.signature(function).return_annotation)
    if len(whole := f"{name}({', '.join(lines)}) -> {result}") <= 90:
        return [whole]
    return [f"{name}(", *(f"    {line}," for line in lines), f") -> {result}"]


def member(kind, name, thing):
    if isinstance(thing, property):
        return [f"{name}: {offered.spelled(thing.fget.__annotations__['return'])}"]
    if inspect.isfunction(thing):
        notes = [f"# {line}" for line in (inspect.getdoc(thing) or "").splitlines() if line]
        return ["", *notes, *definition(name, thing)]
    if isinstance(kind, enum.EnumType):
        return [f'{name} = "{thing}"']
    comment = re.search(rf"(?m)^    {name}: .*?(  # .*)?$", inspect.getsource(kind))[1]
    return [f"{name}: {offered.spelled(thing)}{comment or ''}"]


def pages():
    written = {"commands": commands_page, "settings": settings_page, "python": python_page}
    return {
        DOCS / f"{name}.md": re.sub(r" +\n", "\n", "\n\n".join([*page(), WRITTEN]) + "\n")
        for name, page in written.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
