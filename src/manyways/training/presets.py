"""Named groups of settings, chosen with `preset`. Anything given beside one overrides it."""

from manyways.errors import InputError
from manyways.settings import Values

# Schulz, Aziz and Cohn (2018), and their released code where the paper is silent.
_PAPER: Values = {
    "model.arch": "lstm",
    "model.vocabulary": 50_000,
    "model.width": 256,
    "model.hidden": 1024,  # the paper says 1028, yet 512 for each direction
    "model.attention": 256,
    "model.tie_embeddings": False,
    "model.dropout": 0.5,
    "data.max_length": 100,
    "data.batch_pairs": 100,
    "data.batch_tokens": 100 * 100,
    "objective.label_smoothing": 0.0,
    "objective.kl_ramp": 20_000,
    "objective.kl_floor": 0.0,
    "optimizer.name": "adam",
    "optimizer.learning_rate": 3e-4,
    "optimizer.schedule": "plateau",
    "optimizer.warmup": 0,
    "optimizer.weight_decay": 0.0,
    "optimizer.clip": "value",
    "run.validate_every": 1000,
    "run.patience": 8,
    "run.average": 4,
}

PRESETS: dict[str, Values] = {
    "paper-baseline": _PAPER,
    "paper-sent": _PAPER | {"model.latent": "sentence", "model.latent_size": 256},
    "paper-sdec": _PAPER | {"model.latent": "word", "model.latent_size": 256},
}


def expand_preset(values: Values) -> Values:
    rest = dict(values)
    if (name := rest.pop("preset", None)) is None:
        return rest
    if (name := str(name).lower()) not in PRESETS:
        raise InputError(f"Unknown preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[name] | rest
