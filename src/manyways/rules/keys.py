"""The keys of a string file that its source has and it lacks, or the other way round."""

from manyways.formats.units import MISSING, OBSOLETE, OUTDATED, Pair
from manyways.rules.findings import Fault
from manyways.text.languages import Languages


def find_missing_key(pair: Pair, languages: Languages) -> Fault | None:
    return Fault("The key has no translation.") if pair.check_only == MISSING else None


def find_stale_key(pair: Pair, languages: Languages) -> Fault | None:
    if pair.check_only == OUTDATED:  # the translation may still fit
        return Fault("The source has changed since this was translated.", severity="warning")
    return Fault("The source file has no such key.") if pair.check_only == OBSOLETE else None
