"""Made-up verdicts, and summaries of them."""

from manyways.checking.report.summary import Summary
from manyways.checking.verdict import Verdict
from manyways.formats.units import Pair
from manyways.rules.findings import Reason
from manyways.text.languages import Languages


def verdict(score, source="One.", target="Eins.", *, id="1", file="de.tmx", reason=None, **spans):
    reasons = (reason or Reason.MEANING,) if score < 0.5 or reason else ()
    return Verdict(
        Pair(str(id), source, target, line=1), file, score, score < 0.5, reasons, **spans
    )


def summarise(verdicts):
    """Files whose names start with `ar` are English-Arabic, and the others English-German."""
    summary = Summary("meaning", 0.5)
    for each in verdicts:
        if each.file not in summary.files:
            summary.add_file(each.file, Languages("en", "ar" if each.file[:2] == "ar" else "de"))
        summary.add(each)
    return summary
