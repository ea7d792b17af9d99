import gzip
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize
from sklearn.svm import SVC
from tokenizers import Tokenizer, models

from manyways.errors import InputError
from manyways.formality.lexical import (
    LexicalScorer,
    LexicalSettings,
    build_scorer,
    built_in_seeds,
    draw_seeds,
    read_seeds,
    score_words,
)
from manyways.formality.word_vectors import (
    WordIndex,
    WordVectors,
    encoder_vectors,
    project_on_paraphrases,
    read_vectors,
    words_of,
)

METHODS = ["simdiff", "svm", "pca"]
# The first number is formality. Only the last two words are not among the package's seeds.
GLOVE = """\
at 0.1 1.0 0.2
obtain 0.9 0.3 0.1
require 0.8 0.1 0.3
gonna -0.9 0.2 0.1
dude -0.7 0.1 0.4
procure 1.0 0.1 0.0
grab -0.6 0.4 0.1
"""


def write(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.fixture
def glove(tmp_path):
    return write(tmp_path / "glove.txt", GLOVE)


def random_vectors(seed):
    matrix = np.random.default_rng(seed).normal(size=(30, 6)).astype(np.float32)
    return WordVectors([f"w{row}" for row in range(30)], matrix)


@pytest.mark.parametrize("method", METHODS)
def test_words_beyond_the_seeds_get_their_register_and_the_neutral_word_zero(glove, method):
    scorer = build_scorer(LexicalSettings(vectors=glove, method=method), "en-GB")
    formal, informal, neutral, unknown = scorer.score(["Procure", "grab", "at", "zzz ?"])
    assert (formal, neutral, unknown) == (pytest.approx(1, abs=0.05), 0, 0)
    assert informal < -0.5


@pytest.mark.parametrize("method", METHODS)
def test_word_scores_follow_the_textbook_definitions(method):
    vectors = random_vectors(0)
    units, formal, informal = normalize(vectors.matrix), list(range(5)), list(range(5, 10))
    if method == "simdiff":
        cosines = cosine_similarity(vectors.matrix)
        raw = cosines[:, formal].mean(1) - cosines[:, informal].mean(1)
    elif method == "svm":
        raw = SVC(kernel="linear").fit(units[:10], [1] * 5 + [0] * 5).decision_function(units)
    else:
        raw = PCA(1).fit(units[:10]).transform(units)[:, 0]
        raw *= np.sign(raw[formal].mean() - raw[informal].mean())
    raw = raw - raw[20]
    expected = np.where(raw > 0, raw / raw.max(), raw / -raw.min())
    assert score_words(vectors, formal, informal, 20, method) == pytest.approx(expected, abs=1e-4)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.sampled_from(METHODS))
def test_word_scores_span_the_range_and_swapping_the_seeds_negates_them(seed, method):
    vectors = random_vectors(seed)
    scores = score_words(vectors, [0, 1, 2], [3, 4], None, method)
    assert (scores.min(), scores.max()) == (-1, 1)
    assert score_words(vectors, [3, 4], [0, 1, 2], None, method) == pytest.approx(-scores, abs=0.02)


def test_a_sentence_weights_its_known_words_by_their_strength_whatever_is_beside_it():
    scorer = LexicalScorer(WordIndex(["a", "b", "c"]), np.array([0.8, -0.2, 1.0]))
    assert scorer.score(["a b unknown"]) == pytest.approx([(0.64 - 0.04) / 1.0])
    assert scorer.score(["a b unknown", "c", ""]).tolist() == pytest.approx([0.6, 1, 0])


def test_a_capital_counts_only_inside_a_sentence():
    assert words_of("Sie sah Sie. „Ihr Hut!“ USA") == "sie sah Sie . „ ihr Hut ! “ USA".split()  # noqa: SIM905
    assert WordIndex(["Sie", "sie", "Hut"]).rows(["sie", "Sie", "hut", "HUT", "x"]) == [1, 0, 2, 2]


@pytest.mark.parametrize(
    "text",
    [
        "7 3\n" + GLOVE.replace("\n", " \n"),
        "\ufeff" + GLOVE.replace("\n", "\r\n\r\n"),
        GLOVE.replace(" ", "\t"),
    ],
)
def test_vector_files_read_alike_however_they_were_saved(tmp_path, glove, text):
    (path := tmp_path / "other.vec.gz").write_bytes(gzip.compress(text.encode()))
    plain, other = read_vectors(glove, 100), read_vectors(path, 100)
    assert other.words == plain.words == [line.split()[0] for line in GLOVE.splitlines()]
    assert other.matrix.tolist() == plain.matrix.tolist()


def test_reading_stops_at_the_limit_and_keeps_words_with_spaces(tmp_path):
    path = write(tmp_path / "v.txt", "a 1 2\n. . . 3 4\n\u00a0 5 6\nnever read\n")
    assert read_vectors(path, 3).words == ["a", ". . .", "\u00a0"]


@pytest.mark.parametrize("line", ["b 0.1", "b 0.1 x", "b 0.1 nan", "b 0.1 0.2 0.3", "0.1 0.2"])
def test_a_bad_vector_is_reported_by_line(tmp_path, line):
    with pytest.raises(InputError, match=r"v\.txt:3: expected a word and 2 numbers"):
        read_vectors(write(tmp_path / "v.txt", f"a 0.1 0.2\n\n{line}\n"), 100)


@pytest.mark.parametrize("text", ["", "word\n", "Some title\na 1 2\n", "5 3\n"])
def test_a_file_without_vectors_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="a word and its numbers"):
        read_vectors(write(tmp_path / "v.txt", text), 100)


def test_lsa_scores_a_word_by_the_company_it_keeps():
    generator = random.Random(0)
    registers = ["obtain require hereby thus procure"], ["gonna dude yeah stuff grab"]
    corpus = [
        " ".join([*generator.sample(words.split(), 3), "at"])
        for (words,) in registers
        for _ in range(50)
    ]
    formal, informal = build_scorer(LexicalSettings(), "en", corpus=corpus).score(
        ["procure", "grab"]
    )
    assert informal < 0 < formal


def test_seeds_are_drawn_from_what_differs_between_the_samples():
    samples = ["kan ni komma hit", "vill ni ha te"] * 5, ["kan du komma hit", "vill du ha te"] * 5
    assert draw_seeds(samples) == (["ni"], ["du"])
    formal, informal = build_scorer(LexicalSettings(), "sv", samples).score(["ser ni", "ser du"])
    assert informal < 0 < formal


def test_seed_files_replace_the_lists_in_the_package(tmp_path, glove):
    formal = write(tmp_path / "formal.txt", "\ufeff# reversed\r\nGonna, dude\r\n\r\n")
    informal = write(tmp_path / "informal.txt", "obtain\nrequire\nunknown")
    assert read_seeds(formal) == ["Gonna", "dude"]
    chosen = LexicalSettings(vectors=glove, formal_seeds=formal, informal_seeds=informal)
    assert build_scorer(chosen, "en").score(["procure"])[0] < 0


@pytest.mark.parametrize("language", ["en", "de", "fr"])
def test_no_word_is_in_both_lists_of_the_package(language):
    formal, informal = ({word.lower() for word in words} for words in built_in_seeds(language))
    assert min(len(formal), len(informal)) >= 50
    assert not formal & informal


@pytest.mark.parametrize(
    ("values", "language", "message"),
    [
        ({}, "de", "formal seeds has a vector. Check that the vectors are of German"),
        ({}, "sv", "no seed words for Swedish.*--set f.formal_seeds=FILE"),
        ({"neutral_word": "zzz"}, "en", "'zzz' has no vector"),
        ({"formal_seeds": "a.txt"}, "en", "Only one register"),
        ({"lsa_text": "a.txt"}, "en", "several sources"),
        ({"vectors": None}, "en", "needs word vectors.*--set f.vectors=FILE"),
        ({"vectors": "news.bin.gz"}, "en", "not text"),
    ],
)
def test_what_is_missing_is_named(glove, values, language, message):
    with pytest.raises(InputError, match=message):
        build_scorer(LexicalSettings(**{"vectors": glove} | values), language, prefix="f.")


@pytest.mark.parametrize("line", ["get\tobtain", "get obtain", "[VB] ||| obtain ||| get ||| p=1"])
def test_projecting_on_paraphrases_keeps_style_and_drops_topic(tmp_path, line):
    matrix = np.array([[-1, 5, 0], [1, 5, 0], [1, 0, 9]], dtype=np.float32)
    vectors = WordVectors(["get", "obtain", "reside"], matrix)
    path = write(tmp_path / "pairs.txt", f"{line}\nget\tunknown\n\n")
    get, obtain, reside = project_on_paraphrases(vectors, path).matrix
    assert abs(obtain) == pytest.approx([1])
    assert reside == pytest.approx(obtain) == -get


@pytest.mark.parametrize(
    "model",
    [
        models.WordPiece({"at": 0, "##ing": 1, "!": 2, "##s": 3, "dude": 4}),
        models.Unigram([(piece, -1.0) for piece in ["▁at", "ing", "!", "▁", "▁dude"]]),
    ],
)
def test_an_encoder_gives_the_embeddings_of_its_whole_words(tmp_path, model):
    table = np.arange(10, dtype=np.float16).reshape(5, 2)
    Tokenizer(model).save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(InputError, match=r"Cannot open the encoder.*model\.safetensors"):
        encoder_vectors(str(tmp_path), 100)
    save_file({"bert.embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors")
    vectors = encoder_vectors(str(tmp_path), 100)
    rows = vectors.vocabulary.rows(["at", "ing", "!", "dude"])
    assert vectors.matrix[rows].tolist() == table[[0, 2, 4]].tolist()
