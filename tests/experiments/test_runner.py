import json
import shutil
import sys

import pytest
from sacrebleu import corpus_bleu

import manyways
from manyways.experiments import actions
from manyways.training.checkpoints import RunFolder
from manyways.training.loop import Trainer
from tests.support import FIXTURES, TINY, assert_refused, cli, toy_pairs, weights_of, write_tsv

COPYING = """
title = "Copies"
seeds = [1, 2]
[variables]
langs = "en-de"
lines = ["a b\\ta b", "c\\td"]
[steps.made]
run = "tests.experiments.helpers:echo"
lines = "{lines}"
diary = "{data}/diary"
seed = "{seed}"
[systems.copy]
[systems.twin]
[tests.made]
corpus = "{made}/corpus.tsv"
columns = { exact = "Exact" }
"""

TRAINING = f"""
title = "Toys"
[variables]
langs = "en-de"
[steps.base]
run = "train"
corpora = "{{data}}/toy.tsv"
langs = "{{langs}}"
updates = 4
[steps.base.settings]
model = {{ {", ".join(f"{name} = {value}" for name, value in TINY.items())} }}
run = {{ precision = "fp32", validate_every = 2 }}
data.batch_tokens = 128
[systems.base]
model = "{{base}}"
[systems.tuned]
train = {{ extends = "base", from = "{{base}}", updates = 2 }}
[tests.toy]
corpus = "{{data}}/test.tsv"
columns = {{ elbo = "ELBO" }}
curves = true
"""


class Bench:
    def __init__(self, folder):
        self.folder, self.results = folder, folder / "results" / "table.json"
        write_tsv(folder / "toy.tsv", toy_pairs(40))
        write_tsv(folder / "test.tsv", toy_pairs(12, seed=1))
        for name in ("diary", "diary.log"):  # the step writes beside its input
            (folder / name).touch()

    def run(self, table, *flags):
        (self.folder / "table.toml").write_text(table, encoding="utf-8")
        places = ["--data", self.folder, "--work", self.folder / "work"]
        return cli("experiment", self.folder / "table.toml", *places, *flags)

    @property
    def runs(self):
        return json.loads(self.results.read_text(encoding="utf-8"))["runs"]

    @property
    def diary(self):
        return (self.folder / "diary.log").read_text().split()


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setitem(sys.modules, "manyways.experiments.plot", None)  # drawing is slow
    return Bench(tmp_path)


def test_a_shared_step_runs_once_for_each_seed_and_first_seeds_first(bench):
    result = bench.run(COPYING)
    assert result.status == 0 and "| copy | 2 | 50.0 [0.0, 100.0] |" in result.out
    assert "manyways[plots]" in result.err
    assert bench.diary == ["1", "2"]
    assert list(bench.runs) == ["copy/made/1", "copy/made/2", "twin/made/1", "twin/made/2"]


def test_stored_results_need_neither_work_nor_data(bench):
    first = bench.run(COPYING)
    shutil.rmtree(bench.folder / "work")
    assert bench.run(COPYING).out == cli("experiment", bench.folder / "table.toml").out == first.out
    assert bench.diary == ["1", "2"]
    assert str(bench.folder) not in bench.results.read_text(encoding="utf-8")


def test_a_changed_step_outdates_what_follows_but_a_new_title_or_column_does_not(bench):
    bench.run(COPYING)
    wider = COPYING.replace("Copies", "Other").replace('"Exact"', '"Same", chrf = "chrF"')
    assert "| copy | 2 | 50.0 [0.0, 100.0] | not run |" in bench.run(wider, "--report").out
    assert "not run" not in bench.run(wider).out and bench.diary == ["1", "2"]
    changed = COPYING.replace("c\\td", "c\\tc")
    assert "| copy | 0 of 2 | out of date |" in bench.run(changed, "--report").out
    assert "| copy | 2 | 100.0 " in bench.run(changed).out


READING = """
title = "Files"
variables.langs = "en-de"
steps.first = {{ run = "tests.experiments.helpers:copy", source = '{source}' }}
steps.second = {{ run = "tests.experiments.helpers:copy", source = "{{first}}/corpus.tsv" }}
systems.copy = {{}}
tests.read = {{ corpus = "{{second}}/corpus.tsv", columns.exact = "Exact" }}
tests.aligned = {{ corpus = "{{data}}/texts/aligned", columns.exact = "Aligned" }}
""".format


@pytest.fixture
def texts(bench):
    (folder := bench.folder / "texts").mkdir()
    for name, text in {"a.tsv": "a\ta\n", "aligned.en": "a\n", "aligned.de": "a\n"}.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("removed", ["", "work", "results"])
@pytest.mark.parametrize("source", ["{data}/texts/a.tsv", "{data}/texts", "texts/a.tsv"])
def test_a_changed_file_reruns_its_step_and_dependants(bench, texts, source, removed, monkeypatch):
    monkeypatch.chdir(bench.folder)
    table = READING(source=source)
    assert "| copy | 1 | 100.0 " in bench.run(table).out
    (texts / "a.tsv").write_text("a\tb\n")
    assert "| out of date | 100.0 " in bench.run(table, "--report").out
    if removed:
        shutil.rmtree(bench.folder / removed)
    result = bench.run(table)
    assert "| copy | 1 | 0.0 " in result.out and "Steps to run: 3." in result.err
    assert "up to date" in bench.run(table).err
    kept = [path.read_text() for path in bench.folder.glob("work/outdated/*/corpus.tsv")]
    assert kept == ([] if removed == "work" else ["a\ta\n"] * 2)


def test_only_the_contents_of_files_that_are_read_and_at_hand_count(bench, texts):
    table = READING(source="{data}/texts/a.tsv")
    first = bench.run(table)
    (texts / "aligned.fr").write_text("b\n")
    (texts / "aligned.de").write_text("a\n")
    (texts / "a.tsv").unlink()
    again = bench.run(table)
    assert again.out == first.out and "up to date" in again.err
    (texts / "aligned.de").write_text("b\n")
    assert "[100.0, 100.0] | 0.0 " in bench.run(table).out
    assert "texts" not in bench.results.read_text(encoding="utf-8")


def test_a_model_is_trained_anew_on_changed_data(bench):
    bench.run(TRAINING, "--only=base")
    (folder,) = (bench.folder / "work").glob("base-????????????")
    before = weights_of(folder)
    write_tsv(bench.folder / "toy.tsv", toy_pairs(40, seed=2))
    result = bench.run(TRAINING, "--only=base")
    assert result.status == 0 and "input files have changed: 2" in result.err
    assert weights_of(folder) != before == weights_of(folder.parent / "outdated" / folder.name)


def test_seeds_and_systems_can_be_chosen(bench):
    result = bench.run(COPYING, "--seeds=2", "--only=twin")
    assert list(bench.runs) == ["twin/made/2"]
    assert "| copy | 0 of 2 | not run |" in result.out and "| twin | 1 of 2 |" in result.out


def test_a_trial_with_set_leaves_the_tables_own_results_alone(bench):
    bench.run(COPYING)
    before = bench.results.read_bytes()
    assert "| copy | 1 | 100.0 " in bench.run(COPYING, "--set=seeds=3", '--set=lines=["a\\ta"]').out
    assert bench.results.read_bytes() == before
    assert (bench.folder / "work" / "results" / "table.md").exists()


def test_a_failure_is_shown_while_the_rest_go_on_and_is_tried_again(bench):
    table = COPYING.replace("[tests.made]", "[tests.first]\n@\n[tests.made]")
    table = table.replace("@", 'corpus = "{flaky}/corpus.tsv"\ncolumns = { exact = "Flaky" }')
    table += f"[steps.flaky]\nrun = 'tests.experiments.helpers:once'\nmarker = '{bench.folder}/m'"
    result = bench.run(table)
    assert result.status == 1 and "flaky failed" in result.err and "OSError" in result.err
    assert "Traceback" not in result.err
    assert "| failed | 50.0 " in result.out
    assert str(bench.folder) not in bench.results.read_text(encoding="utf-8")
    assert "| copy | 1 to 2 | 100.0 [100.0, 100.0] | 50.0 " in bench.run(table).out


def test_no_time_left_stops_without_failing(bench):
    result = bench.run(COPYING, "--minutes=0")
    assert result.status == 0 and "Steps left: 6" in result.err and not bench.diary


def test_an_interrupted_table_resumes_to_the_same_models(bench, tmp_path_factory, monkeypatch):
    whole = Bench(tmp_path_factory.mktemp("whole"))
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "manyways.experiments.plot")
        assert whole.run(TRAINING).status == 0
    assert whole.results.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    update, updates = Trainer._update, []

    def interrupted_once(trainer):
        updates.append(trainer.state.update)
        if len(updates) == 3:
            raise KeyboardInterrupt
        return update(trainer)

    monkeypatch.setattr(Trainer, "_update", interrupted_once)
    assert bench.run(TRAINING).status == 130
    assert bench.run(TRAINING.replace("curves = true", "")).status == 0
    assert bench.run(TRAINING).status == 0
    assert updates == [0, 1, 2, 2, 3, 0, 1]
    (tuned,) = (path.parent for path in bench.folder.glob("work/tuned-*/weights.safetensors"))
    assert weights_of(tuned) == weights_of(whole.folder / "work" / tuned.name)
    training = bench.runs["base/toy/1"]["training"]
    assert [update for update, _ in training["curve"]] == [2, 4]
    assert training["hardware"].endswith("fp32")

    shutil.rmtree(bench.folder / "work")  # a model that is gone comes back only for another
    updates[:] = [None] * 3
    bench.run(TRAINING.replace("updates = 2", "updates = 1"))
    assert updates[3:] == [0, 1, 2, 3, 0] and not list(bench.folder.glob("work/base-on-*"))


@pytest.mark.parametrize("reference", ["base", "tuned"])
def test_each_model_has_one_learning_curve_and_the_reference_one_colour(
    bench, monkeypatch, reference
):
    monkeypatch.delitem(sys.modules, "manyways.experiments.plot")
    panels = []

    def keep_panels(figure, path, **_):
        panels[:] = figure.axes
        path.touch()

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", keep_panels)
    greedy = '[systems.greedy]\nmodel = "{base}"\ndecode.beam = 1'
    assert bench.run(f'reference = "{reference}"{TRAINING}{greedy}').status == 0
    figures, curves = panels
    colours = {line.get_label(): line.get_color() for line in curves.lines}
    assert list(colours) == ["base", "tuned"] and len(set(colours.values())) == 2
    dots = [line.get_color() for line in figures.lines if line.get_marker() == "o"]
    assert colours[reference] == dots[list(colours).index(reference)]


def test_ways_of_decoding_agree_with_evaluate(bench, toy_model):
    latent, test = FIXTURES / "model-v1-lstm-word", bench.folder / "test.tsv"
    write_tsv(test, [(source, f"{target} Haus") for source, target in toy_pairs(12, seed=1)])
    result = bench.run(f"""
        title = "Decoding"
        reference = "beam"
        variables.langs = "en-de"
        systems.beam = {{ model = '{toy_model}' }}
        systems.best = {{ model = '{toy_model}', decode.outputs = 3 }}
        systems.words = {{ model = '{toy_model}', decode = {{ outputs = 4, sample = "words", \
            temperature = 50 }} }}
        systems.latent = {{ model = '{latent}', decode.beam = 1 }}
        [tests.toy]
        corpus = "{{data}}/test.tsv"
        examples = ["red dog"]
        columns = {{ bleu = "", chrf = "", elbo = "", kl = "", distinct = "", known = "", \
            bleu_of_all = "" }}
    """)
    beam, best, words, sampled = (
        {name: figure["value"] for name, figure in bench.runs[f"{key}/toy/1"]["figures"].items()}
        for key in ("beam", "best", "words", "latent")
    )
    (plain,) = manyways.evaluate(test, models=toy_model, device="cpu")
    assert (beam["bleu"], beam["chrf"]) == pytest.approx((plain.bleu.score, plain.chrf.score))
    assert beam["elbo"] == pytest.approx(-plain.likelihood.loss, abs=1e-4)
    assert best["bleu"] == beam["bleu"] == beam["bleu_of_all"] > best["bleu_of_all"]
    assert beam["distinct"] == 1 < best["distinct"] <= 3 < words["distinct"] <= 4
    assert beam["kl"] == 0 < sampled["kl"]
    assert " worse |" in result.out and "| beam | rot Hund |" in result.out


def test_language_pairs_are_columns_and_references_may_be_many(bench):
    sources = ["one two three four five", "six seven eight nine"]
    references = [["one two three four", "six seven nine"], ["two three four five", sources[1]]]
    (bench.folder / "en").write_text("\n".join(sources))
    for name, lines in {"de0": references[0], "de1": references[1], "fr0": sources}.items():
        (bench.folder / name).write_text("\n".join(lines))
    bench.run("""
        title = "Pairs"
        variables.langs = "en-{to}"
        steps.joined = { run = "join", sources = "{data}/en", references = "{data}/{to}*" }
        systems.copy = {}
        tests.de = { variables.to = "de", corpus = "{joined}/corpus.jsonl", columns.bleu = "B" }
        tests.fr = { variables.to = "fr", corpus = "{joined}/corpus.jsonl", columns.bleu = "B" }
    """)
    scores = [run["figures"]["bleu"]["value"] for run in bench.runs.values()]
    assert scores == pytest.approx([corpus_bleu(sources, references).score, 100])


def test_our_own_commands_are_steps(bench):
    result = bench.run("""
        title = "Selection"
        variables = { langs = "en-de", toy = "{data}/toy.tsv" }
        steps.checked = { run = "check", corpus = "{toy}", langs = "{langs}", detector = "rules" }
        systems.copy = {}
        tests.quarter = { corpus = "{quarter}/corpus.jsonl", columns.exact = "Exact" }
        [steps.half]
        run = "clean"
        corpus = "{toy}"
        langs = "{langs}"
        scores = "{checked}/scores.jsonl"
        keep = 0.5
        [steps.quarter]
        run = "select"
        corpus = "{half}/corpus.jsonl"
        langs = "{langs}"
        like = "{data}/test.tsv"
        keep = 0.5
    """)
    assert result.status == 0, result.err
    assert bench.runs["copy/quarter/1"]["sentences"] == 10


@pytest.mark.parametrize("action", actions.ACTIONS)
def test_every_action_has_its_arguments_checked(action):
    with pytest.raises(manyways.InputError, match="unknown key nonsense"):
        actions.prepare_call(action, {"nonsense": 1})


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("title =", "title", "line 2"),
        ("title =", "titel =", "unknown key titel"),
        ("title =", 'reference = "bass"\ntitle =', "Did you mean base?"),
        ("title =", 'include = "table.toml"\ntitle =', "includes itself"),
        ("elbo =", "blue =", "unknown measure 'blue'. Did you mean bleu?"),
        ("[variables]", "[variables]\nbase = 1", "{base} would stand for two things"),
        ('from = "{base}"', 'from = "{bass}"', "systems.tuned: unknown variable or step 'bass'"),
        ('from = "{base}"', 'from = "{tuned}"', "tuned -> tuned"),
        ('extends = "base"', 'extends = "other"', "unknown step 'other'"),
        ("updates = 2", 'updates = "{langs/2}"', "not a whole number"),
        ("updates = 2", 'updates = "many"', "updates: input should be a valid integer"),
        ("updates = 2", "epochs = 2", "Step tuned: unknown key epochs"),
        ("updates = 2", "settings.widht = 2", "Unknown setting 'widht'"),
        ("updates = 2", 'objective = "ml", settings.objective.tau = 2', "no use for"),
        ('run = "train"', 'run = "trian"', "Did you mean train?"),
        ('run = "train"', 'run = "nowhere:train"', "cannot be imported"),
        ("[systems.tuned]", "[systems.tuned]\ndecode.bean = 2", "Did you mean beam?"),
        ("[systems.tuned]", '[systems.tuned]\nengine = "a:b"', "has an engine but no model"),
        (
            "[systems.tuned]",
            '[systems.outside]\nmodel = "m"\nengine = "nowhere:load"\n[systems.tuned]',
            "nowhere:load cannot be imported",
        ),
        (
            "[systems.tuned]",
            "[systems.tuned]\ndecode.outputs = 9",
            "outputs: give at most the beam",
        ),
        ("[systems.tuned]", "[systems.tuned]\nseeds = [2]", "seed 2"),
        *(
            (
                '[systems.base]\nmodel = "{base}"',
                f'[steps.s]\nrun = "{run}"\ncorpus = "a"\nlangs = "en-de"\nsettings.foo = 1\n{more}'
                '[systems.base]\nmodel = "{s}"',
                "Unknown setting 'foo'",
            )
            for run, more in [("check", ""), ("clean", ""), ("select", 'like = "b"\n')]
        ),
        ("test.tsv", "tset.tsv", "tset.tsv: no such file"),
    ],
)
def test_mistakes_are_refused_before_any_training(bench, old, new, phrase):
    assert_refused(bench.run(TRAINING.replace(old, new)), phrase)
    assert not (bench.folder / "work").exists()


@pytest.mark.parametrize("flag", ["--only=none", "--seeds=9", "--seeds=x", "--set=lang=de"])
def test_mistaken_flags_are_refused(bench, flag):
    assert_refused(bench.run(COPYING, flag), flag.partition("=")[0])


def test_version_1_results_still_open_and_damaged_ones_are_never_overwritten(bench):
    bench.results.parent.mkdir()
    shutil.copy(FIXTURES / "results-v1.json", bench.results)
    assert "| twin | 2 | 50.0 [0.0, 100.0] |" in bench.run(COPYING).out and not bench.diary
    for content, phrase in [("{", "damaged"), ('{"format_version": 2}', "Upgrade")]:
        bench.results.write_text(content)
        assert_refused(bench.run(COPYING), phrase)
        assert bench.results.read_text() == content


def test_a_setting_on_the_command_line_outranks_the_steps_own_argument(bench):
    assert bench.run(TRAINING, "--only=base", "--set=run.updates=1", "--set=run.seed=7").status == 0
    (folder,) = (bench.folder / "work").glob("base-????????????")
    assert json.loads((folder / "training.json").read_text())["updates"] == 1
    assert RunFolder(folder).read_record().settings.run.seed == 7


def test_replacing_a_tests_own_variable_is_pointed_out(bench):
    result = bench.run(f'{COPYING}variables.langs = "en-fr"', "--set=langs=en-de")
    assert "replaces the langs of tests.made" in result.err


@pytest.mark.parametrize(
    ("model", "langs", "measure", "failure"),
    [
        ("model-v1-transformer", "de-en", "bleu", "translates en-de, not de-en"),
        ("model-v1-exported", "en-de", "bleu", ""),
        ("model-v1-exported", "en-de", "elbo", "gives no likelihood"),
    ],
)
def test_a_model_is_measured_only_on_what_it_can_do(bench, model, langs, measure, failure):
    system = f"title = 'One'\n[systems.one]\nmodel = '{FIXTURES / model}'\n"
    test = f"[tests.toy]\ncorpus = '{{data}}/test.tsv'\nlangs = '{langs}'\ncolumns.{measure} = 'A'"
    result = bench.run(system + test)
    assert result.status == bool(failure) and failure in result.err
