"""Sockeye, with SwiGLU and tied embeddings. It has no mixed precision on a CPU."""

import json
from pathlib import Path

from common import Run

from toolkits import peer
from toolkits.peer import Output, Peer, Rate, figures
from toolkits.task import BEAM, SMOOTHING, Task

_REPORTS_AFTER = 50  # updates


class Sockeye(Peer):
    name = "Sockeye"
    installs = ("--no-deps sockeye==3.1.34",)  # it asks for torch 1, but runs on 2

    def train(self, task: Task, out: Path, updates: int, stop_after: float | None = None) -> Run:
        symbols = ["<pad>", "<unk>", "<s>", "</s>", *task.pieces]
        vocabulary = task.folder / "vocabulary.json"
        vocabulary.write_text(json.dumps({symbol: at for at, symbol in enumerate(symbols)}))
        options = {
            "source": task.sources("train"),
            "target": task.targets("train"),
            "validation-source": task.sources("watched"),
            "validation-target": task.targets("watched"),
            "source-vocab": vocabulary,
            "target-vocab": vocabulary,
            "output": out,
            "num-layers": task.layers,
            "num-embed": task.width,
            "transformer-model-size": task.width,
            "transformer-attention-heads": task.heads,
            "transformer-feed-forward-num-hidden": 3 * task.width,
            "transformer-activation-type": "swish1",
            "transformer-dropout-attention": 0,
            "transformer-dropout-act": 0,
            "transformer-dropout-prepost": task.dropout,
            "batch-type": "max-word",
            "batch-size": task.batch_tokens,
            "bucket-width": 2,  # its default of 8 pads these short sentences heavily
            "label-smoothing": SMOOTHING,
            "optimizer-betas": "{}:{}".format(*peer.BETAS),
            "learning-rate-scheduler-type": "inv-sqrt-decay",
            "learning-rate-warmup": peer.WARM_UP,
            "initial-learning-rate": peer.PEAK_RATE * peer.WARM_UP**0.5,
            "max-updates": updates,
            "checkpoint-interval": peer.SAVE_EVERY,
            "decode-and-evaluate": 0,
        }
        switches = "--shared-vocab", "--transformer-feed-forward-use-glu"
        mixed = ["--amp"] if task.precision == "bf16" else []  # which is fp16
        return self._run(task, "train", options, *switches, *mixed, stop_after=stop_after)

    def rate(self, task: Task, out: Path) -> Rate:
        """Its own count of tokens is of padded sources, so go by its count of sentences."""
        log = self.train(task, out, max(_REPORTS_AFTER, 3 * task.untimed))
        return Rate(max(figures(r"\ss/sec=([\d.]+)", log)) * task.tokens_in_a_target, log.megabytes)

    def models(self, out: Path) -> list[Path]:
        return list(out.glob("params.0*"))

    def translate(self, task: Task, model: Path) -> Output:
        options = {
            "models": model.parent,
            "checkpoints": int(model.suffix[1:]),
            "input": task.sources("dev"),
            "output": (output := model.parent / "output"),
            "beam-size": BEAM,
            "batch-size": task.batch_sentences,
        }
        if task.precision == "bf16":
            options["dtype"] = "float16"
        log = self._run(task, "translate", options)
        (seconds,) = figures(r"Total time: ([\d.]+)", log)
        return Output(task.read_output(output), seconds, log.megabytes)

    def _run(
        self, task: Task, verb: str, options: dict, *switches: str, stop_after: float | None = None
    ) -> Run:
        flags = [f"--{name}={value}" for name, value in options.items()]
        flags += [] if task.on_gpu else ["--use-cpu"]
        arguments = "-m", f"sockeye.{verb}", *switches, *flags
        return self.python(*arguments, stop_after=stop_after)
