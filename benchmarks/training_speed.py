"""Compare training speed with Eole's, in interleaved runs on an idle machine.

    python benchmarks/training_speed.py DATA --precision bf16|fp32 [--eole VENV]

Both train the same network (3+3 layers of width 256, SwiGLU, rotary positions, tied embeddings)
on the same subwords, in batches of 2,048 tokens. We use Muon; Eole uses Adam, which costs less.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from statistics import fmean, median

import sentencepiece
from common import manyways, run, tatoeba

from manyways import read_corpus

WARM_UP, TIMED = 10, 40  # updates
OUR_SETTINGS = {
    "model.width": 256,
    "model.encoder_layers": 3,
    "model.decoder_layers": 3,
    "model.vocabulary": 8000,
    "model.dropout": 0.1,
    "data.batch_tokens": 2048,
}


def ours(corpus: Path, out: Path, precision: str) -> float:
    settings = OUR_SETTINGS | {"run.precision": precision}
    flags = [f"--set={name}={value}" for name, value in settings.items()]
    manyways("train", corpus, "--langs=en-de", "--out", out, f"--updates={WARM_UP + TIMED}", *flags)
    rows = map(json.loads, (out / "log.jsonl").read_text("utf-8").splitlines())
    return fmean(
        row["tokens_per_second"] for row in rows if row["update"] > WARM_UP and "loss" in row
    )


def write_subwords(corpus: Path, tokenizer: Path, folder: Path) -> None:
    processor = sentencepiece.SentencePieceProcessor(str(tokenizer))
    pairs = list(read_corpus(corpus))
    for side in ("source", "target"):
        pieces = processor.encode([getattr(pair, side) for pair in pairs], out_type=str)
        (folder / side).write_text("".join(" ".join(line) + "\n" for line in pieces), "utf-8")
    vocabulary = [processor.id_to_piece(index) for index in range(4, processor.vocab_size())]
    (folder / "vocabulary").write_text("".join(f"{piece}\t1\n" for piece in vocabulary), "utf-8")


def eole(venv: Path, folder: Path, precision: str) -> float:
    config = {
        "data": {"all": {"path_src": str(folder / "source"), "path_tgt": str(folder / "target")}},
        "src_vocab": str(folder / "vocabulary"),
        "share_vocab": True,
        "overwrite": True,
        "report_every": WARM_UP,
        "model": {
            "architecture": "transformer",
            "layers": 3,
            "hidden_size": 256,
            "heads": 4,
            "transformer_ff": 768,
            "mlp_activation_fn": "gated-silu",
            "rope_config": {},
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "embeddings": {"word_vec_size": 256, "position_encoding_type": "Rotary"},
        },
        "training": {
            "model_path": str(folder / "eole"),
            "compute_dtype": precision,
            "train_steps": WARM_UP + TIMED,
            "batch_type": "tokens",
            "batch_size": 2048,
            "normalization": "tokens",
            "bucket_size": 100_000,
            "num_workers": 0,
            "optim": "adam",
            "learning_rate": 5e-4,
            "dropout": [0.1],
            "attention_dropout": [0.0],
            "label_smoothing": 0.1,
            "self_attn_backend": "pytorch",
        },
    }
    (path := folder / "eole.yaml").write_text(json.dumps(config))
    log = run(venv / "bin" / "eole", "train", "-config", path, merge_errors=True).output
    return fmean(map(float, re.findall(r"/\s*(\d+) tok/s", log)[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tatoeba/")
    parser.add_argument("--precision", choices=["bf16", "fp32"], required=True)
    parser.add_argument("--eole", type=Path, default=Path("runs/eole"), help="installed if absent")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    if not (arguments.eole / "bin" / "eole").exists():
        constraints = Path(__file__).parents[1] / "constraints.txt"
        run(sys.executable, "-m", "venv", arguments.eole)
        packages = "eole==0.6.4", "aiohttp"  # Eole's command imports aiohttp without requiring it
        run(arguments.eole / "bin" / "pip", "install", "-c", constraints, *packages)
    corpus, ratios = tatoeba(arguments.data, "en-de", "train.tsv.gz"), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(arguments.rounds):
            our_speed = ours(corpus, out := folder / f"ours-{number}", arguments.precision)
            if not number:
                write_subwords(corpus, out / "tokenizer.model", folder)
            their_speed = eole(arguments.eole, folder, arguments.precision)
            ratios.append(our_speed / their_speed)
            print(f"Target tokens a second: manyways {our_speed:.0f}, Eole {their_speed:.0f}")
    print(f"Ratio: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
