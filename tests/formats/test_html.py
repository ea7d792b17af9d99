from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyways
from tests.formats.helpers import backwards, speaking, translated


@pytest.mark.parametrize(
    "marked",
    [
        "<!doctype html>\r\n<TITLE>«Home»</TITLE><!-- note -->\r\n<P  class=a>\r\n  «Go.» </P >",
        "<script>if (a < b) say('<p>Hi</p>')</script><style>p { top: 0 }</style>«Go»",
        "<p>«Run» <code>make all</code> «now».<pre>keep <b>it</b></pre>",
        "<p>«Salt» &amp; «oil»&nbsp;«now»",
        "<p>«Use» <span translate=no>Blue <b>Sky</b></span> «now»",
        '<div class="a notranslate"><p>Keep<p title="Keep">it</div>«Go»',
        "<ul><li translate='NO'><p>Keep<li>«Go»</ul><p translate=no>Keep<h1>«Go»</h1>",
        "<table><tr translate=no><td>Keep<td>it<tr><td>«Go»</table>",
        "<div translate=no>Keep <i>it <b translate=yes>«go»</b> so</i></div>",
        '<p>«Say» <i lang="fr">bon appétit</i> «now»',
        "{% if user %}«Hello» {{ name }}{% endif %}<% end if %><?php echo 'Hi' ?>",
        "<![if !IE]>«Go»<![endif]><![odd]>",
        '<img src="a cat.png" alt="«A cat»" data-note="Keep"><p title=\'«Tip»\' id=tip>',
        '<meta name="description" content="«A shop»"><meta name="robots" content="index">',
        '<input type=submit value="«Send»"><input type=submit name=do value="Send">',
        '<input value="Keep" aria-label="«Name»"><textarea placeholder="«Say»">Keep</textarea>',
        '<p>«Press» <kbd title="«The key»">Tab</kbd> «now»',
    ],
)
def test_prose_is_translated_and_the_rest_is_copied(tmp_path, marked):
    """What stands between « and » must be translated, and nothing else."""
    parts = marked.replace("»", "«").split("«")
    expected = "".join(part.upper() if at % 2 else part for at, part in enumerate(parts))
    assert translated(tmp_path, "a.html", "".join(parts))[0] == expected


def test_a_sentence_is_translated_whole_and_a_menu_link_by_link(tmp_path):
    page = (
        '<p>Turn the <a href="?a=1&b=2">left</a> dial</p><a>Home</a> | <a>Our shop</a>\n<a>Help</a>'
    )
    model = speaking({text: [text] for text in ("Turn the left dial", "Home", "Our shop", "Help")})
    text, done = translated(tmp_path, "a.html", page, model)
    assert (text, done.filled) == (page, 4)


def test_the_page_names_its_new_language(tmp_path):
    text, _ = translated(tmp_path, "a.html", "<html lang='en-GB' xml:lang=en><p lang=fr>Oui")
    assert text == "<html lang='de' xml:lang=\"de\"><p lang=fr>Oui"


def test_a_translation_stays_text(tmp_path):
    model = speaking(lambda _: ["""a "b" 'c' <d> &"""])
    text, _ = translated(tmp_path, "a.html", "<p title=Tip>Go<img alt='Cat'>", model)
    assert text.startswith("""<p title="a &quot;b&quot; 'c' &lt;d&gt; &amp;">a "b" 'c' &lt;d&gt;""")
    assert """<img alt='a "b" &#x27;c&#x27; &lt;d&gt; &amp;'>""" in text


@pytest.mark.parametrize(
    ("encoding", "head", "word"),
    [
        ("utf-8", "<!-- <meta charset=koi8-r> -->", "Süß ő"),
        ("utf-8", "<meta charset=utf-16>", "Süß ő"),
        ("utf-16-be", "\ufeff<meta charset=utf-8>", "Süß ő"),
        ("cp1252", '<meta http-equiv=content-type content="a; charset=latin1">', "Süß &#337;"),
    ],
)
def test_a_page_keeps_its_encoding(tmp_path, encoding, head, word):
    model = speaking({"It's sweet": ["Süß ő"]})
    text, _ = translated(tmp_path, "a.html", f"{head}<p>It’s sweet", model, encoding)
    assert text == f"{head}<p>{word}"


@pytest.mark.parametrize("content", [b"<p>\n\xe9", "\n<p>".encode("utf-16-le")])
def test_an_undeclared_encoding_is_refused_with_its_line(tmp_path, content):
    with pytest.raises(manyways.InputError, match=r"a\.html:2: .* UTF-8"):
        translated(tmp_path, "a.html", content)


def test_a_warning_names_the_line_of_the_words(tmp_path):
    model = speaking(lambda _: ["Warte 8 Tage."])
    _, done = translated(tmp_path, "a.html", "<p\n>\n<b>\nWait 7 days.</b>", model)
    assert done.warnings[0].startswith(f"{tmp_path / 'a.html'}:4: ")


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.found.append(self.get_starttag_text())

    def handle_endtag(self, tag):
        self.found.append(tag)


SOUP = """<p>|</p>|<li>|<b>|</b>|<a href=x>|</a>|<br>|</br>|<img src=y/>|<i translate=no>|</i>
|<code>|</code>|<u translate=yes>|<my-tag>|<!-- c -->|<svg/>
|red|a file.|Go on|&amp;|1 < 2|%s| |\n"""


@given(st.lists(st.sampled_from(SOUP.split("|")), max_size=14).map("".join))
def test_any_tag_soup_keeps_its_tags(tmp_path_factory, page):
    text, done = translated(tmp_path_factory.mktemp("html"), "a.html", page, speaking(backwards))
    assert sorted(Tags(text).found) == sorted(Tags(page).found)
    assert set(done.left) <= {"not for translation"}
