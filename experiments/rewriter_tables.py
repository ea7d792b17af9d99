"""Learn the two tables of the formality rewriter, and print how well each does on held-out text.

python experiments/rewriter_tables.py DATA

`de.dative.tsv` weighs the features that tell "dir" from "dich", and `fr.feminine.tsv` gives the
share of each noun's articles that are feminine.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from manyways import read_corpus
from manyways.formality import rewriter
from manyways.formality.rewriter.french_gender import compound, feminine_share
from manyways.formality.rewriter.french_verbs import starts_with_vowel
from manyways.formality.rewriter.german_clauses import split_clauses
from manyways.formality.rewriter.german_objects import case_features
from manyways.formality.rewriter.sentence import tokenize

TABLES = Path(rewriter.__file__).parent / "tables"
TATOEBA = "Tatoeba (its volunteers, CC BY 2.0)"
LIBREOFFICE = "LibreOffice (The Document Foundation's translators, MPL-2.0)"
PRONOUNS = {"mir": "ich", "mich": "ich", "dir": "du", "dich": "du"}  # with their subjects
FEMININE = {"une", "la", "cette", "ma", "ta", "sa"}
MASCULINE = {"un", "le", "ce", "mon", "ton", "son", "du", "au"}
LEAST_WEIGHT = 0.05


def targets(path: Path, langs: str) -> list[str]:
    return sorted({pair.target for pair in read_corpus(path, langs=langs)})


def cases(texts: Iterable[str]) -> Iterator[tuple[dict[str, int], bool, bool]]:
    """Yield each pronoun's features, whether it is dative, and whether it is reflexive."""
    for text in texts:
        if not any(pronoun in text for pronoun in PRONOUNS):
            continue
        for clause in split_clauses(tokenize(text, "de")):
            spellings = {word.low for word in clause.words}
            for word in (word for word in clause.words if word.low in PRONOUNS):
                first = clause.words[0]
                is_command = word.low[0] == "d" and word.before is first and first.low[-1] != "t"
                is_reflexive = PRONOUNS[word.low] in spellings or (
                    is_command and first.low not in ("ich", "für", "mit", "von", "um", "zu")
                )
                features = dict.fromkeys(case_features(word, clause, is_reflexive), 1)
                yield features, word.low.endswith("r"), is_reflexive


def learn_cases(data: Path) -> None:
    folder = data / "tatoeba/en-de"
    features, labels, _ = zip(*cases(targets(folder / "train.tsv.gz", "en-de")), strict=True)
    vectorizer = DictVectorizer()
    model = LogisticRegression(
        C=3, l1_ratio=1, solver="liblinear", fit_intercept=False, random_state=0
    )
    matrix = vectorizer.fit_transform(features)
    matrix.indices, matrix.indptr = matrix.indices.astype("int32"), matrix.indptr.astype("int32")
    model.fit(matrix, labels)
    pairs = zip(vectorizer.feature_names_, model.coef_[0], strict=True)
    weights = {name: weight for name, weight in pairs if abs(weight) >= LEAST_WEIGHT}
    write("de.dative.tsv", weights, TATOEBA)
    right = [
        (sum(weights.get(name, 0) for name in found) > 0) == is_dative
        for found, is_dative, is_reflexive in cases(targets(folder / "dev.tsv", "en-de"))
        if is_reflexive
    ]
    print(f"Reflexive pronouns in Tatoeba's dev set: {sum(right)} of {len(right)} right")


def genders(texts: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Yield each word after an article, and whether that is feminine. A vowel would hide it."""
    for text in texts:
        for token in tokenize(text, "fr"):
            if token.low in FEMININE | MASCULINE and token.before.text != "-":
                noun = token.after
                if noun.low.isalpha() and not starts_with_vowel(noun.low):
                    yield compound(noun), token.low in FEMININE


def learn_genders(data: Path) -> None:
    names = [
        "tatoeba/en-fr/train.tsv.gz",
        *(f"libreoffice/{one}.en-fr.tsv.gz" for one in ("ui", "help")),
    ]
    counts = Counter(genders(text for name in names for text in targets(data / name, "en-fr")))
    shares = {
        noun: counts[noun, True] / (counts[noun, True] + counts[noun, False]) for noun, _ in counts
    }
    write("fr.feminine.tsv", shares, f"{TATOEBA} and {LIBREOFFICE}")
    news = (data / "ntrex/fr.txt").read_text("utf-8").splitlines()
    right = [(feminine_share(noun) > 0.5) == is_feminine for noun, is_feminine in genders(news)]
    print(f"Words after an article in NTREX: {sum(right)} of {len(right)} right")


def write(name: str, table: Mapping[str, float], credit: str) -> None:
    rows = [f"{key}\t{round(value, 2):g}\n" for key, value in sorted(table.items())]
    header = f"# Version 1. Learnt by experiments/rewriter_tables.py from {credit}.\n"
    (TABLES / name).write_text(header + "".join(rows), "utf-8", newline="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds tatoeba/, libreoffice/ and ntrex/")
    data = parser.parse_args().data
    learn_cases(data)
    learn_genders(data)


if __name__ == "__main__":
    main()
