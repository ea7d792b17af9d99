import json
from types import SimpleNamespace

import pytest

from manyways.experiments.measures import MEASURES
from manyways.experiments.trial import Decoder, DecodeSettings, Trial
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from manyways.text.languages import Languages


def test_each_register_is_scored_against_its_own_references(tmp_path):
    formal, informal = "Das haben Sie gut gemacht", "Das hast du gut gemacht"
    row = {
        "source": "Well done",
        "formal": formal.replace("haben Sie", "[F]haben Sie[/F]"),
        "informal": informal.replace("hast du", "[F]hast du[/F]"),
    }
    (corpus := tmp_path / "test.jsonl").write_text(f"{json.dumps(row)}\n" * 4)
    said = {"formal": [formal] * 4, "informal": [informal, formal, "Gut", "Gut"]}
    decoder = SimpleNamespace(
        settings=DecodeSettings(), outputs=lambda _, asked, restyle: [[t] for t in said[asked]]
    )
    trial = Trial(corpus, Languages("en", "de"), decoder, None)
    names = ["formal_bleu", "matched_accuracy", "matched_coverage", "led"]
    values = [MEASURES[name].figure(trial).value for name in names]
    assert values == pytest.approx([100, (100 + 50) / 2, (100 + 50) / 2, (40 + 0 + 40 + 40) / 4])
    assert MEASURES["informal_bleu"].figure(trial).value < 50


def test_reranking_takes_each_register_from_the_beam():
    settings = DecodeSettings.parse({"control": "rerank", "beam": 10})
    decoder = Decoder(load_model("starter"), inference_hardware("cpu"), settings)
    for register, pronouns in {"formal": {"Sie"}, "informal": {"du", "ihr"}}.items():
        ((text,),) = decoder.outputs(["Can you help me?"], register, restyle=False)
        assert pronouns & set(text.split())
