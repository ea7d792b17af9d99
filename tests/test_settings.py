import pytest

from manyways import InputError
from manyways.checking.settings import CheckSettings
from manyways.server.settings import ServeSettings
from manyways.settings import parse_assignments, read_settings
from manyways.training.settings import TrainSettings


def test_files_and_assignments_spell_the_same_settings(tmp_path):
    text = '\ufeff[Model]\r\nWidth = 64\r\narch = "LSTM"\r\n\r\n[data]\r\nweights = [3, 1]\r\n'
    (path := tmp_path / "a.toml").write_bytes(text.encode())
    assigned = parse_assignments(["model.width = 64", "model.arch=lstm", "data.weights=3,1"])
    settings = TrainSettings.parse(assigned)
    assert settings == TrainSettings.parse(read_settings(path))
    assert (settings.model.width, settings.data.weights) == (64, (3, 1))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"model.widht": 1}, "Unknown setting 'model.widht'. Did you mean model.width"),
        ({"dropout": 0.1}, "Did you mean model.dropout"),
        ({"model": 3}, "Unknown setting 'model'"),
        ({"model.dropout": 2}, "model.dropout: .* less than 1, not 2"),
        ({"run.minutes": float("nan")}, "run.minutes"),
        ({"model.width": 30, "model.heads": 4}, "multiple of twice the heads"),
        ({"run.minutes": 1, "run.updates": 1}, "not both"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(InputError, match=message):
        TrainSettings.parse(values)


def test_bad_toml_is_reported_at_its_line(tmp_path):
    (path := tmp_path / "a.toml").write_text("[model]\nwidth: 3\n")
    with pytest.raises(InputError, match="line 2"):
        read_settings(path)


@pytest.mark.parametrize(
    "value",
    [
        "[" * 5000 + "]" * 5000,
        "{a=" * 100 + "1" + "}" * 100,
        "{" + "a." * 999 + "a=1}",
        "9" * 5000,
    ],
    ids=["lists", "tables", "dotted", "digits"],
)
def test_toml_past_what_python_can_hold_is_refused(tmp_path, value):
    (path := tmp_path / "a.toml").write_text(f"run.seed = {value}\n")
    with pytest.raises(InputError, match=r"a\.toml: "):
        read_settings(path)
    with pytest.raises(InputError, match=r"Setting run\.seed"):
        TrainSettings.parse(parse_assignments([f"run.seed={value}"]))


def test_a_name_of_countless_parts_is_unknown():
    with pytest.raises(InputError, match="Unknown setting"):
        TrainSettings.parse(parse_assignments(["a." * 5000 + "a=1"]))


@pytest.mark.parametrize(
    ("group", "name", "items"),
    [
        (TrainSettings, "curriculum.scores", ["A.txt", "b.txt"]),
        (TrainSettings, "data.weights", [2.0, 1.0]),
        (CheckSettings, "ignore", ["numbers", "duplicate"]),
        (ServeSettings, "hosts", ["one.test", "two.test"]),
        (ServeSettings, "ignore_tags", ["code", "pre"]),
    ],
)
def test_every_list_is_typed_in_the_same_ways(group, name, items):
    for wanted in (items, items[:1]):
        for text in (str(wanted), ", ".join(map(str, wanted))):
            assert group.parse(parse_assignments([f"{name}={text}"])).flat()[name] == wanted
