"""Damage that leaves every number and placeholder in place."""

import itertools
import shutil
import subprocess

import pytest

import manyways
from manyways.rules.findings import Reason
from tests.rules.test_rules import find, rows

SOUND_UNITS = """
    en-fr | 5 MB | 5 Mo
    en-ru | Take 5 mg. | Примите 5 мг.
    en-de | 5 mg | 5 Milligramm
    en-pl | 5 km | 5 kilometrów
    en-zh | 5 kg | 5千克
    en-ja | 5 km | 5キロメートル
    en-de | 5 KB | 5 KiB
    en-de | 500 mg | 0,5 g
    en-de | 5 mg/ml | 5 g/l
    en-de | 5 mg/kg | 5 mg pro kg
    en-de | €5 €10 | 5 € 10 €
    en-de | 2048 MB | 2 GB
    en-fr | 90 minutes | 1,5 heure
    en-de | 30 yards | 30 Meter
    en-de | 50 km/h | 50 Kilometer pro Stunde
    en-de | 5 g and 5 kg | 5 kg und 5 g
    en-de | 5m people | 5 Millionen Menschen
    en-de | 5m ago | vor 5 Minuten
    en-ja | in the 1980s | 1980年代に
    en-de | £45 | 45 Pfund
    en-cs | £45 | 45 liber
    en-de | 45 pounds | 45 £
    en-fr | $45 | 45 $ US
    en-es | $45 | 45 pesos
    en-de | €5m | 5 Millionen Euro
    en-de | -5 degrees | minus 5 Grad
    en-de | -5 degrees | 5 Grad unter null
    en-fr | -5 degrees | –5 degrés
    en-ja | -5 degrees | 氷点下5度
    en-de | -20% | 20 % Rabatt
    en-de | pages 3 -5 | Seiten 3 bis 5
    en-de | COVID-19 | Covid 19
"""
WRONG_UNITS = """
    en-de | It costs £45. | Es kostet 45 €. | £ became €. | £45 | 45 €
    en-de | USD 45 | 45 Euro | USD became Euro. | USD 45 | 45 Euro
    en-fr | $2 million | 2 millions d’euros | $ became euros. | $2 million | 2 millions d’euros
    en-ja | $45 | 45円 | $ became 円. | $45 | 45円
    en-de | Take 5 mg. | Nimm 5 g. | mg became g. | 5 mg | 5 g
    en-de | Take 2.5mg. | Nimm 2,5 ml. | mg became ml. | 2.5mg | 2,5 ml
    en-de | 5 mg, 5 times | 5 g, 5 Mal | mg became g. | 5 mg | 5 g
    en-ru | 5 mg | 5 г | mg became г. | 5 mg | 5 г
    en-de | 5 mg/ml | 5 mg/l | mg/ml became mg/l. | 5 mg/ml | 5 mg/l
    en-de | 5 Mbps | 5 Gbit/s | Mbps became Gbit. | 5 Mbps | 5 Gbit
    en-de | In 2019 $45 | 2019: 45 € | $ became €. | $45 | 45 €
    en-de | 5 MB | 5 GB | MB became GB. | 5 MB | 5 GB
    en-fr | 5 MB | 5 Go | MB became Go. | 5 MB | 5 Go
    fr-ru | 5 Mo | 5 ГБ | Mo became ГБ. | 5 Mo | 5 ГБ
    en-de | 5 miles | 5 Kilometern | miles became Kilometern. | 5 miles | 5 Kilometern
    en-de | 5 minutes | 5 Sekunden | minutes became Sekunden. | 5 minutes | 5 Sekunden
    en-zh | 5 mg | 5克 | mg became 克. | 5 mg | 5克
    en-de | 70 °F | 70 ° C | °F became ° C. | 70 °F | 70 ° C
    en-de | -5 degrees | 5 Grad | -5 became 5. | -5 | 5
    en-de | It is 5 °C. | Es sind −5 °C. | 5 became −5. | 5 | −5
    en-de | Balance: -£45 | Saldo: 45 £ | -£45 became 45. | -£45 | 45
"""
SOUND_MARKUP = """
    en-de | <b>a</b> or <i>b</i> | <i>b</i> oder <b>a</b>
    en-de | <b><i>Stop</i></b> | <i><b>Halt</b></i>
    en-de | </b> or <b> | </b> oder <b>
    en-de | <img src="a.png" alt="Cat"> | <img alt='Katze „Mia“' src='a.png'/>
    en-de | <a href="/help">Help</a> | <a href="/de/hilfe">Hilfe</a>
    en-de | <a href="/help">Help</a> | <a href="/hilfe">Hilfe</a>
    en-de | {n, plural, other {# cats}} | {n, plural, other {{n} Katzen}}
    en-de | Use [NAME] | Nimm [WERT]
    en-de | <a href="https://a.org/">Go</a> | <a href="https://a.de/">Los</a>
    en-de | <a href="/a">A</a>, <a href="/b">B</a> | <a href="/b">B</a> und <a href="/a">A</a>
    en-pl | {n, plural, one {# cat} other {# cats}} | {n, plural, =0 {nic} few {# koty} other {#}}
    en-de | {g, select, other {Friend}} | {g, select, female {Freundin} other {Freund}}
    en-de | On {d, date, short} | Am {d, date, long}
    en-de | Use --force. | Nimm die --force-Option.
    en-ja | Use --force. | --forceを使う。
    en-de | I went --and he stayed. | Ich ging --und er blieb.
    en-de | As in name@example.org | Wie in name@beispiel.de
    en-de | Ask users@lists.acme.org | Frag users@de.acme.org
    en-fi | Ask help@acme.org | Kysy help@acme.org-osoitteesta
"""
WRONG_MARKUP = """
    en-de | <b>Stop</b> | </b>Halt<b> | </b> comes before <b>. | \0 | </b>
    en-de | <b><i>a</i></b> | <b><i>b</b></i> | </b> comes before <i> is closed. | \0 | <i> </b>
    en-de | [b][i]a[/i][/b] | [b][i]b[/b][/i] | [/b] comes before [i] is closed. | \0 | [i] [/b]
    en-de | <ul><li>a</li></ul> | <li><ul>b</ul></li> | <li> is outside its parent. | \0 | <li>
    en-de | <a href="/x">Go</a> | <a>Los</a> | <a> lost its href. | href="/x" | <a>
    en-de | <a id="x">Go</a> | <a id=„x“>Los</a> | id=„x“ needs a pair of straight quotation marks. | \0 | id=„x“
    en-de | <a href="/terms">Go</a> | <a href="/help">Los</a> | href="/terms" became href="/help". | href="/terms" | href="/help"
    en-de | <p class="red">a</p> | <p class="rot">b</p> | class="red" became class="rot". | class="red" | class="rot"
    en-de | Hi {name} | Hallo {name}} | A } has no partner. | \0 | }
    en-fr | Pay {n, number} | Payez {n, nombre} | number became nombre. | number | nombre
    en-de | On {d, date, short} | Am {d, date, kurz} | short became kurz. | short | kurz
    en-de | {n, plural, one {a} other {b}} | {n, plural, eins {c} other {d}} | eins is not a plural category. | \0 | eins
    en-de | {g, select, male {He} other {It}} | {g, select, männlich {Er} other {Es}} | male became männlich. | male | männlich
    en-de | {n, plural, one {a} other {b}} | {n, plural, one {c}} | The choice by n has no branch for other. | other | {n, plural
    en-de | Use --force. | Nimm --erzwingen. | --force became --erzwingen. | --force | --erzwingen
    en-fr | Use --force. | Utilisez --forcer. | --force became --forcer. | --force | --forcer
    en-de | Use --force. | Nimm –force. | --force became –force. | --force | –force
    en-de | {n, plural, other {# cats}} | {n, plural, other {Katzen}} | The target lacks #. | # | \0
    en-de | Use -f. | Nimm -F. | -f became -F. | -f | -F
    en-de | Ask help@a.org. | Frag hilfe@a.org. | help@a.org became hilfe@a.org. | help@a.org | hilfe@a.org
"""  # noqa: E501


@pytest.mark.parametrize("row", rows(SOUND_UNITS) + rows(SOUND_MARKUP))
def test_sound_pairs_have_no_findings(row):
    assert find(*row) == ()


@pytest.mark.parametrize(
    ("reason", "row"),
    [(Reason.NUMBERS, row) for row in rows(WRONG_UNITS)]
    + [(Reason.PLACEHOLDERS, row) for row in rows(WRONG_MARKUP)],
)
def test_damage_is_named_and_marked(reason, row):
    langs, source, target, *expected = row
    (finding,) = find(langs, source, target)
    sides = (source, finding.source_spans), (target, finding.target_spans)
    marked = [" ".join(text[a:b] for a, b in spans) or "\0" for text, spans in sides]
    assert (finding.reason, [finding.message, *marked]) == (reason, expected)


def test_a_near_miss_is_no_conversion_of_a_dose():
    assert find("en-de", "Take 500 mg.", "Nimm 0,52 g.")


def test_two_faults_are_two_findings_and_one_reason(tmp_path):
    texts = "Hi {name}, use --force.", "Hallo {Name}, nimm --los."
    messages = [finding.message for finding in find("en-de", *texts)]
    assert messages == ["{name} became {Name}.", "--force became --los."]
    (verdict,) = checked(tmp_path / "de.po", [("", *texts)])
    assert (verdict.reasons, verdict.score) == ((Reason.PLACEHOLDERS,), 0.09)


def checked(path, entries):
    text = 'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n'
    for number, (flag, source, target) in enumerate(entries):
        flags = f"#, {flag}-format" if flag else "#"
        text += f'\n{flags}\nmsgctxt "{number}"\nmsgid "{source}"\nmsgstr "{target}"\n'
    path.write_text(text, encoding="utf-8")
    return list(manyways.check(path, langs="en-de", detector="rules"))


ENTRIES = {
    ("c", "Done: %d%%", "Fertig: %d%"): True,
    ("c", "Done: %d%%", "Fertig: %d %%"): False,
    ("c", "%.*s here", "%s hier"): True,
    ("c", "%.*s here", "hier %2$.*1$s"): False,
    ("c", "%ld files", "%d Dateien"): True,
    ("c", "%s and %s", "%2$s und %s"): True,
    ("c", "%s and %s", "%2$s und %1$s"): False,
    ("python", "%s and %s", "%2$s und %1$s"): True,
    ("python", "%(a)s is 5%% off", "%(a)s ist 5% billiger"): True,
    ("python", "%b %d, %Y", "%d.%m.%Y"): False,
    ("python-brace", "{a} in {{x y}}", "{a} im {x y}}"): True,
    ("java", "How is {0}?", "Wie geht's {0}?"): True,
    ("java", "How is {0}?", "Wie geht''s {0}?"): False,
    ("java", "Open ''{0}''", "Öffne '{0}'"): True,
    ("no-c", "Done: %d%%", "Fertig: %d%"): False,
    ("c", r"Open %s\n", "Öffne %s"): True,
    ("", "Open", r"\nÖffnen"): True,
    ("", r"Open\n", r"Öffnen\n"): False,
}


def test_entries_that_gettext_rejects_are_found(tmp_path):
    verdicts = checked(tmp_path / "de.po", ENTRIES)
    assert dict(zip(ENTRIES, (one.divergent for one in verdicts), strict=True)) == ENTRIES


def test_a_lost_line_break_is_an_error_only_to_gettext():
    assert [one.severity for one in find("en-de", "Open\n", "Öffnen")] == ["warning"]
    assert [one.severity for one in find("en-de", "Open\n", "Öffnen", formats=())] == ["error"]


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext")
@pytest.mark.parametrize("flag", ["c", "python", "php"])
def test_all_that_msgfmt_rejects_is_found(flag, tmp_path):
    pieces = ["", "%s", "%d", "%ld", "%1$s", "%2$d", "%(a)s", "%*d", "%%", "%", "5% x"]
    texts = [" ".join(two) for two in itertools.product(pieces, repeat=2)]
    sources = {"c": ["%s %*d"], "python": ["%(a)s %%", "%s %*d"], "php": []}[flag]
    entries = [(flag, f"Go {a}", f"Los {b}") for a in ("%s %d", "%s %%", *sources) for b in texts]
    verdicts = checked(tmp_path / "de.po", entries)
    command = ["msgfmt", "--check-format", "-o", tmp_path / "de.mo", tmp_path / "de.po"]
    errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    rejected = [one for one in verdicts if f"de.po:{one.pair.line + 1}:" in errors]
    assert len(rejected) > 100
    assert [one.pair for one in rejected if not one.divergent] == []
