"""Made-up verdicts, and summaries of them."""

from manyways.checking.report.summary import Summary
from manyways.checking.verdict import Verdict
from manyways.formats.units import Pair
from manyways.rules.findings import Finding, Reason
from manyways.text.languages import Languages


def verdict(
    score, source="One.", target="Eins.", *, id="1", file="de.tmx", reason=None, more=(), **spans
):
    """It has an error if its score is under 0.5, and the findings in `more`."""
    reason = reason or Reason.MEANING
    errors = (Finding(reason, message=reason.description, **spans),) if score < 0.5 else ()
    pair, reasons = Pair(str(id), source, target, line=1), (reason,) if errors else ()
    return Verdict(pair, file, score, bool(errors), reasons, findings=(*errors, *more), **spans)


def warning(message="The full stop is gone.", reason=Reason.PUNCTUATION, **spans):
    return Finding(reason, message=message, severity="warning", **spans)


def summarise(verdicts):
    """Files whose names start with `ar` are English-Arabic, and the others English-German."""
    summary = Summary("meaning", 0.5)
    for each in verdicts:
        if each.file not in summary.files:
            summary.add_file(each.file, Languages("en", "ar" if each.file[:2] == "ar" else "de"))
        summary.add(each)
    return summary
