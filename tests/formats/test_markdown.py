import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from manyways import InputError
from manyways.formats import markdown, tagged
from manyways.formats.protocol import Reading
from manyways.formats.units import Draft
from tests.formats.helpers import speaking, translated
from tests.formats.shouting import shouting

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def edited(folder, text, translation):
    """Write the file with this translation, in the translator's tags, for its first unit."""
    (path := folder / "a.md").write_text(text, "utf-8")
    unit = next(markdown.units(Reading(path)))
    draft = unit.draft(lambda _: Draft(translation))
    markdown.write_edits(Reading(path), folder / "b.md", {unit.id: draft})
    return (folder / "b.md").read_text("utf-8")


@pytest.mark.parametrize(
    "marked",
    [
        "\ufeff---\r\ntitle: Keep it\r\n---\r\n# «Go home» #\r\n\r\n«Go home»\r\n===\r\n",
        '+++\ntitle = "Keep"\n+++\n«Run» `make all` «now»',
        "```sh\nkeep it\n```\n\n    keep it\n\n$$\nkeep it\n$$\n\n«Take» $a_b + c$ «now»",
        "| «Left» | «Right» |\n|:--|--:|\n| `a \\| b` | «Right» \\| «left» |\n",
        '«See» [«the guide»](a_b.md "Keep") «or» <https://a.example/b> ![«a cat»](cat.png)',
        "«See» [«the guide»][label] «now»[^note]\n\n[label]: /keep\n[^note]: «Go home»",
        "> 1. «Go» **«home»**  \n>    «Stay» ~~«there»~~\n\n- [x] «Go home»\n\t- «Stay»",
        '<p align="center">\n  <b>«Go»</b> «home» <code>keep</code>\n</p>\n<!-- keep it -->',
        "«Press» <kbd>Tab</kbd> «or» ++ctrl+a++ «now» :smile: «at» https://a.example/_b_/c",
        "## «Go home» {#keep-it}\n\n[«Go»](a){ .keep a=keep }\n\n«Go»\n{: .keep }",
        '!!! note "«Go»"\n    «Go»\n\n\n    === "«Left»"\n\n        «Go»\n\n            keep',
        "> [!Note]\n> «Go home»\n\n[toc]\n\n*[Keep]: «Go»\n\n«Term»\n:   «Go» ==«home»==",
        '::: keep.it\n    options: keep\n\n--8<-- "keep"\n\n/// tip | «Go»\n«Stay»\n///',
        "«Salt» &amp; «oil» \\*«now»\\* {{ keep it }} [`keep`][]",
    ],
)
def test_prose_is_translated_and_the_rest_is_copied(tmp_path, marked):
    """What stands between « and » must be translated, and nothing else."""
    parts = marked.replace("»", "«").split("«")
    expected = "".join(part.upper() if at % 2 else part for at, part in enumerate(parts))
    assert translated(tmp_path, "a.md", source := "".join(parts), shouting())[0] == expected
    copier = speaking(lambda text: [text], target="en")
    assert translated(tmp_path, "a.md", source, copier)[0] == source


def test_a_wrapped_paragraph_is_one_text_and_is_wrapped_again(tmp_path):
    model = speaking(
        {
            "Turn the dial": [
                "Drehen Sie das Rad bitte so weit wie nur irgend möglich herum - nach links"
            ]
        }
    )
    text, _ = translated(tmp_path, "a.md", "> - Turn the\r\n>   dial\r\n", model)
    first = "> - Drehen Sie das Rad bitte so weit wie nur irgend möglich\r\n"
    assert text == first + ">   herum - nach links\r\n"


def test_a_link_that_is_its_own_label_keeps_its_target(tmp_path):
    text, _ = translated(tmp_path, "a.md", "Read [the guide] now\n\n[the guide]: /a", shouting())
    assert text == "READ [THE GUIDE][the guide] NOW\n\n[the guide]: /a"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("## Set up\n\n[1](#set-up)", '## <a id="set-up"></a>Aufbau\n\n[1](#set-up)'),
        ("## Set up\n\n[1](b.md)", '## <a id="set-up"></a>Aufbau\n\n[1](b.md)'),
        ("## Set up {#a}\n\n[1](b.md)", "## Aufbau {#a}\n\n[1](b.md)"),
        (
            "# Set up\n# Set up\n[1](#set-up-1)",
            '# Aufbau\n# <a id="set-up-1"></a>Aufbau\n[1](#set-up-1)',
        ),
    ],
)
def test_links_to_a_heading_still_reach_it(tmp_path, source, expected):
    assert translated(tmp_path, "a.md", source, speaking({"Set up": ["Aufbau"]}))[0] == expected


@pytest.mark.parametrize(
    ("translation", "expected"),
    [
        ("a<span n=0> b </span n=1>c", "a _b_ c"),
        ("a<span n=0>b</span n=1>c", "a*b*c"),
        ("あ<span n=0>「い」</span n=1>う", "あ<em>「い」</em>う"),
        ("a <span n=0></span n=1>c", "a c"),
    ],
)
def test_emphasis_is_spelled_so_that_it_works(tmp_path, translation, expected):
    assert edited(tmp_path, "x _y_ z", translation) == expected


SIGNS = [
    *"*_|<>#`[]()!\\&~-+=:$ \n",
    "**",
    "1. ",
    "<b>",
    "&amp;",
    "\n\n",
    "---",
    "```",
    "ab",
    " cd ",
]


@settings(max_examples=100)
@given(
    st.sampled_from(
        ["{}", "# {}", "- {}", "> {}", "| {} | 1 |\n|---|---|", "{}\n---", "<p>{}</p>"]
    ),
    st.lists(st.sampled_from(SIGNS), min_size=1, max_size=8).map("".join).filter(str.strip),
)
def test_a_translation_stays_text(tmp_path_factory, frame, translation):
    folder = tmp_path_factory.mktemp("md")
    page = READER.render(edited(folder, frame.format("word"), html.escape(translation)))
    old = READER.render(frame.format("§"))
    assert re.findall("<.*?>", page) == re.findall("<.*?>", old)
    old_words, words = (html.unescape(re.sub("<.*?>", "", one)) for one in (old, page))
    assert words.split() == old_words.replace("§", translation).split()


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tagged, "MAX_CHARACTERS", 10)
    with pytest.raises(InputError, match=r"a\.md has over 10 characters"):
        translated(tmp_path, "a.md", "Go home.\n\nStay there.")
    assert not (tmp_path / "out-a.md").exists()
