"""A GPU gives the CPU's results, on tiny models and without a download. Skipped without a GPU."""

import copy
import itertools

import pytest
import torch
from torch.testing import assert_close

import manyways
from manyways.networks.base import padded_batch
from manyways.networks.folder import load_model
from manyways.networks.search import Constraints, beam_steps, run_to_end, sample_steps
from manyways.training.objectives import Progress
from manyways.training.objectives.registry import build_objective
from manyways.training.settings import BUILT_IN, TrainSettings
from tests.support import FIXTURES, KINDS, TINY_RUN, WORDS, random_tokens, tiny_network, toy_pairs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

DEVICES = "cpu", "cuda"
PAIRS = toy_pairs(20, seed=1)
every_kind = pytest.mark.parametrize(("arch", "latent"), KINDS)


@pytest.fixture(autouse=True)
def same_arithmetic(monkeypatch):
    """Each device has its own random numbers, and cuDNN would round an LSTM's products to TF32."""

    def on_the_cpu(draw):
        return lambda *shape, device=None, **options: draw(*shape, **options).to(device)

    for name in ("rand", "randn"):
        monkeypatch.setattr(torch, name, on_the_cpu(getattr(torch, name)))
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@every_kind
@pytest.mark.parametrize("name", BUILT_IN)
def test_each_objective_has_the_same_loss_and_gradients(name, arch, latent):
    tokenizer = load_model(FIXTURES / "model-v1-transformer").tokenizer
    sources = [tokenizer.encode_source(source) for source, _ in PAIRS]
    targets = [tokenizer.encode_target(target) for _, target in PAIRS]
    objective = build_objective(TrainSettings.parse({"objective.name": name}), tokenizer)
    ours = {"relative_posterior": True, "latent_dropout": 0.5} if latent == "word" else {}
    start = tiny_network(arch, latent, vocabulary=len(tokenizer), **ours)

    def learn(device):
        network = copy.deepcopy(start).to(device).train()
        batch = padded_batch(sources, targets, tokenizer).to(torch.device(device))
        torch.manual_seed(0)
        total, count, _ = objective(network, batch, Progress(50, 0.5))
        (total / count).backward()
        gradients = {key: one.grad for key, one in network.named_parameters()}
        return gradients | {"loss": total.detach() / count}

    assert_close(*map(learn, DEVICES), check_device=False, atol=1e-3, rtol=1e-3)


@every_kind
def test_beams_and_samples_are_the_same(arch, latent):
    @torch.no_grad()
    def search(device):
        network = tiny_network(arch, latent).to(device)
        source = random_tokens([5, 2, 3]).to(torch.device(device))
        limits = Constraints(2, 3, [0, 1, 2], torch.tensor([7, 3, 5], device=device))
        noise, uniforms = torch.randn(3, 8, 8, device=device), torch.rand(3, 7, device=device)
        beams = run_to_end(beam_steps(network, source, limits, 4))
        samples = run_to_end(sample_steps(network, source, limits, noise=noise, uniforms=uniforms))
        return [one for beam in [*beams, samples] for one in beam]

    for expected, found in zip(*map(search, DEVICES), strict=True):
        assert found.tokens == expected.tokens
        assert found.log_prob == pytest.approx(expected.log_prob, abs=1e-3)


@pytest.mark.parametrize(("arch", "latent"), [("transformer", "none"), ("lstm", "word")])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.01), ("bf16", 0.1)])
def test_training_reaches_the_same_loss(arch, latent, precision, tolerance, toy_corpus, tmp_path):
    def train(place, device, precision):
        settings = TINY_RUN | {"model.dropout": 0, "run.precision": precision}
        options = {"langs": "en-de", "arch": arch, "latent": latent, "settings": settings}
        run = manyways.train(toy_corpus, out=tmp_path / place, updates=20, device=device, **options)
        return run.development.loss

    expected = train("expected", DEVICES[0], "fp32")
    assert train("found", DEVICES[1], precision) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_each_engine_translates_the_same(engine, toy_model, monkeypatch):
    monkeypatch.setenv("MANYWAYS_ENGINE", engine)

    def translate(device):
        rows = manyways.load(toy_model, device=device).translate_all([one for one, _ in PAIRS])
        return [row.text for row in rows]

    assert translate(DEVICES[1]) == translate(DEVICES[0])


def test_meaning_gives_the_same_scores(toy_corpus, tmp_path):
    from transformers import BertConfig, BertModel, BertTokenizerFast

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS, *WORDS.values()]
    (tmp_path / "vocab.txt").write_text("\n".join(words), encoding="utf-8")
    BertTokenizerFast.from_pretrained(tmp_path, do_lower_case=False).save_pretrained(tmp_path)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 3}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(tmp_path)
    shifted = [(one[0], other[1]) for one, other in itertools.pairwise(PAIRS)]
    pairs = [manyways.Pair(str(at), *texts) for at, texts in enumerate(PAIRS + shifted)]

    def scores(device):
        settings = {"detector.precision": "fp32", "cache": False}
        options = {"encoder": tmp_path, "fit_on": toy_corpus, "settings": settings}
        verdicts = manyways.check(pairs, langs="en-de", device=device, **options)
        return [verdict.score for verdict in verdicts]

    expected, found = map(scores, DEVICES)
    assert len(set(expected)) > 1
    assert found == pytest.approx(expected, abs=1e-3)
