"""Eole, with a network like ours: SwiGLU, rotary positions and tied embeddings."""

import json
from pathlib import Path
from statistics import fmean

from common import Run

from toolkits import peer
from toolkits.peer import Output, Peer, Rate, figures
from toolkits.task import BEAM, SMOOTHING, Task, write_lines


class Eole(Peer):
    name = "Eole"
    installs = ("eole==0.6.4 aiohttp",)  # its command imports aiohttp without requiring it

    def train(self, task: Task, out: Path, updates: int, stop_after: float | None = None) -> Run:
        out.mkdir()
        corpus = {"path_src": task.sources("train"), "path_tgt": task.targets("train")}
        config = {
            "data": {"all": corpus},
            "src_vocab": write_lines(out / "vocabulary", [f"{one}\t1" for one in task.pieces]),
            "share_vocab": True,
            "overwrite": True,
            "seed": 1,
            "report_every": task.untimed,
            "model": {
                "architecture": "transformer",
                "layers": task.layers,
                "hidden_size": task.width,
                "heads": task.heads,
                "transformer_ff": 3 * task.width,
                "mlp_activation_fn": "gated-silu",
                "rope_config": {"rotary_theta": 10_000},  # an empty one is lost when saved
                "share_embeddings": True,
                "share_decoder_embeddings": True,
                "embeddings": {"word_vec_size": task.width, "position_encoding_type": "Rotary"},
            },
            "training": {
                "model_path": out,
                "compute_dtype": task.precision,
                "train_steps": updates,
                "save_checkpoint_steps": peer.SAVE_EVERY,
                "batch_type": "tokens",
                "batch_size": task.batch_tokens,
                "normalization": "tokens",
                "bucket_size": 100_000,
                "num_workers": 2 if task.on_gpu else 0,
                "param_init_method": "xavier_uniform",
                "optim": "adam",
                "adam_beta2": peer.BETAS[1],
                "decay_method": "noam",
                "warmup_steps": peer.WARM_UP,
                "learning_rate": peer.PEAK_RATE * (task.width * peer.WARM_UP) ** 0.5,
                "dropout": [task.dropout],
                "attention_dropout": [0.0],
                "label_smoothing": SMOOTHING,
                "self_attn_backend": "pytorch",
                "gpu_ranks": [0] if task.on_gpu else [],
            },
        }
        return self._run("train", config, out / "train.yaml", stop_after)

    def rate(self, task: Task, out: Path) -> Rate:
        log = self.train(task, out, 3 * task.untimed)
        return Rate(fmean(figures(r"/\s*(\d+) tok/s", log)[1:]), log.megabytes)

    def models(self, out: Path) -> list[Path]:
        return list(out.glob("step_*/config.json"))  # the last file to be written

    def translate(self, task: Task, model: Path) -> Output:
        config = {
            "model_path": model.parent,
            "src": task.sources("dev"),
            "output": (output := model.parent / "output"),
            "compute_dtype": task.precision,
            "self_attn_backend": "pytorch",
            "beam_size": BEAM,
            "batch_size": task.batch_sentences,
            "report_time": True,
            "gpu_ranks": [0] if task.on_gpu else [],
        }
        log = self._run("predict", config, model.parent / "predict.yaml")
        parts = figures(r"(?:Step 0 time|prediction time including all) \(s\): ([\d.]+)", log)
        return Output(task.read_output(output), sum(parts), log.megabytes)

    def _run(self, verb: str, config: dict, path: Path, stop_after: float | None = None) -> Run:
        path.write_text(json.dumps(config, default=str))
        return self.python(self.home / "bin" / "eole", verb, "-config", path, stop_after=stop_after)
