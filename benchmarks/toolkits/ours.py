"""manyways, through its command line where it is timed as a whole."""

import json
import sys
from pathlib import Path
from statistics import fmean

from common import Run, manyways, run

from toolkits.peer import Output, Rate
from toolkits.task import BEAM, Task

# Unlike the peers' figures, this time covers cutting into subwords, and the checks of the output.
_TRANSLATE = f"""
import json, sys, time, manyways
translator = manyways.load(sys.argv[1], device=sys.argv[3])
sources = [pair.source for pair in manyways.read_corpus(sys.argv[2])]
started = time.perf_counter()
texts = [row.text for row in translator.translate_all(sources, beam={BEAM})]
print(json.dumps([texts, time.perf_counter() - started]))
"""


class Ours:
    name = "manyways"

    def train(self, task: Task, out: Path, *options: str) -> Run:
        settings = {
            "model.width": task.width,
            "model.encoder_layers": task.layers,
            "model.decoder_layers": task.layers,
            "model.vocabulary": task.vocabulary,
            "model.dropout": task.dropout,
            "run.precision": task.precision,
            "run.device": task.device,
        }
        flags = [f"--set={name}={value}" for name, value in settings.items()]
        flags += [f"--langs=en-{task.language}", f"--out={out}", *options]
        return manyways("train", task.corpus, *flags)

    def rate(self, task: Task, out: Path, *options: str) -> Rate:
        sizes = f"--set=data.batch_tokens={task.batch_tokens}", "--set=data.dev_size=100"
        cost = self.train(task, out, f"--updates={3 * task.untimed}", *sizes, *options)
        rows = map(json.loads, (out / "log.jsonl").read_text("utf-8").splitlines())
        timed = [row for row in rows if row["update"] > task.untimed and "loss" in row]
        return Rate(fmean(row["tokens_per_second"] for row in timed), cost.megabytes)

    def translate(self, task: Task, model: Path) -> Output:
        done = run(sys.executable, "-c", _TRANSLATE, model, task.dev, task.device)
        return Output(*json.loads(done.output), done.megabytes)
