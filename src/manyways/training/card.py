"""The model card that training writes."""

from pathlib import PurePath

from manyways.text.languages import language_name
from manyways.training.checkpoints import RunRecord, TrainState
from manyways.training.plan import describe_plan
from manyways.training.validation import BestWeights, describe_likelihood


def model_card(record: RunRecord, tally: TrainState, choice: BestWeights, examples: int) -> str:
    # Names without their folders, because a card travels with the model.
    names = filter(None, [*record.corpora, record.rewrites])
    corpora = ", ".join(f"`{PurePath(name).name}`" for name in names)
    origin = f"Fine-tuned from `{PurePath(record.base).name}`" if record.base else "Trained"
    parameters = sum(tensor.numel() for tensor in choice.weights.values())
    facts = [
        f"{origin} with manyways on {examples:,} examples from {corpora}.",
        *describe_plan(record.settings, parameters, bool(record.origin)).splitlines(),
        f"Weights: {choice.name}, of {tally.update:,} updates in {tally.seconds / 60:.1f} minutes.",
        f"Development set: {describe_likelihood(choice.likelihood)}.",
    ]
    if (formality := record.settings.formality).enabled:
        facts.append(f"Takes --formality, taught by the recipe `{formality.recipe}`.")
    if record.origin:
        facts.append("The licence and the limits of the model that it came from apply to it too.")
    return _card(record, facts)


def unchanged_card(record: RunRecord, verdict: str) -> str:
    name = PurePath(str(record.base)).name
    return _card(record, [f"An unchanged copy of `{name}`, whose licence applies.", verdict])


def _card(record: RunRecord, facts: list[str]) -> str:
    source, target = map(language_name, record.languages)
    return f"# {source} to {target}\n\n" + "".join(f"- {fact}\n" for fact in facts)
