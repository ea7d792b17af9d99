"""JoeyNMT, with tied embeddings. It has no SwiGLU, and no mixed precision on a CPU."""

import json
from pathlib import Path
from statistics import fmean

from common import Run

from toolkits import peer
from toolkits.peer import Output, Peer, Rate, figures
from toolkits.task import BEAM, SMOOTHING, Task, write_lines


class JoeyNMT(Peer):
    name = "JoeyNMT"
    # Its own list has an old protobuf and tools for development, and lacks importlib-metadata.
    installs = ("--no-deps joeynmt==2.3.0", "importlib-metadata plotly subword-nmt tensorboard")

    def train(self, task: Task, out: Path, updates: int, stop_after: float | None = None) -> Run:
        config = self._config(task, out)
        config["training"]["updates"] = updates
        (path := task.folder / "joey.yaml").write_text(json.dumps(config, default=str))
        return self.python("-m", "joeynmt", "train", path, "--skip-test", stop_after=stop_after)

    def rate(self, task: Task, out: Path) -> Rate:
        log = self.train(task, out, 3 * task.untimed)
        return Rate(fmean(figures(r"Tokens per Sec:\s*([\d.]+)", log)[1:]), log.megabytes)

    def models(self, out: Path) -> list[Path]:
        return list(out.glob("[0-9]*.ckpt"))

    def translate(self, task: Task, model: Path) -> Output:
        config = self._config(task, model.parent)
        config["testing"]["load_model"] = model
        config["data"] |= {"train": None, "dev": None, "test": task.folder / "dev"}
        (path := task.folder / "joey.yaml").write_text(json.dumps(config, default=str))
        log = self.python("-m", "joeynmt", "test", path, "-o", model.parent / "output")
        (seconds,) = figures(r"Generation took ([\d.]+)", log)
        return Output(task.read_output(model.parent / "output.test"), seconds, log.megabytes)

    def _config(self, task: Task, out: Path) -> dict:
        words = {"level": "word", "voc_file": write_lines(task.folder / "vocabulary", task.pieces)}
        stack = {
            "type": "transformer",
            "num_layers": task.layers,
            "num_heads": task.heads,
            "hidden_size": task.width,
            "ff_size": 9 * task.width // 2,  # as many weights as SwiGLU's three matrices
            "layer_norm": "pre",
            "dropout": task.dropout,
            "embeddings": {"embedding_dim": task.width, "scale": True},
        }
        return {
            "name": "peer",
            "model_dir": out,
            "use_cuda": task.on_gpu,
            "data": {
                "train": task.folder / "train",
                "dev": task.folder / "watched",
                "src": {"lang": "en"} | words,
                "trg": {"lang": task.language} | words,
            },
            "model": {
                "tied_embeddings": True,
                "tied_softmax": True,
                "encoder": stack,
                "decoder": stack,
            },
            "training": {
                "epochs": 1000,
                "batch_type": "token",
                "batch_size": task.batch_tokens,
                "normalization": "tokens",
                "label_smoothing": SMOOTHING,
                "optimizer": "adam",
                "adam_betas": peer.BETAS,
                "scheduling": "warmupinversesquareroot",
                "learning_rate": peer.PEAK_RATE,
                "learning_rate_min": 0,
                "learning_rate_warmup": peer.WARM_UP,
                "logging_freq": task.untimed,
                "validation_freq": peer.SAVE_EVERY,
                "keep_best_ckpts": 1000,
                "print_valid_sents": [],
            },
            "testing": {
                "beam_size": BEAM,
                "beam_alpha": 1.0,
                "batch_size": task.batch_sentences,
                "eval_metrics": ["bleu"],
            },
        }
