"""The recipes for teaching formality, and their settings."""

from typing import Literal, NamedTuple

from pydantic import Field, PositiveInt

from manyways.formality.scorers import LabellerSettings

RecipeName = Literal[
    "tags", "side-constraint", "select", "style", "rand", "multitask", "ds-tag", "osi", "oti"
]


class Recipe(NamedTuple):
    pairs: Literal["all", "selected", "random"]  # which translation pairs are trained on
    tagged: bool  # whether those carry their labels
    repeats: int  # of each rewrite
    both_sides: bool = False  # whether targets begin with a tag too
    # For use beyond a benchmark, the model also learns to translate without a tag, to ignore an
    # idle one, and to leave text alone. Its rewrites carry a tag of their own.
    everyday: bool = False

    @property
    def needs_labels(self) -> bool:
        return self.tagged or self.pairs == "selected"


RECIPES: dict[RecipeName, Recipe] = {
    "tags": Recipe("all", tagged=True, repeats=2, everyday=True),
    # Niu, Rao and Carpuat (2018)
    "side-constraint": Recipe("selected", tagged=True, repeats=0),
    "select": Recipe("selected", tagged=True, repeats=12),
    "style": Recipe("selected", tagged=False, repeats=12),
    "rand": Recipe("random", tagged=False, repeats=12),
    # Niu and Carpuat (2020)
    "multitask": Recipe("all", tagged=False, repeats=10, both_sides=True),
    "ds-tag": Recipe("all", tagged=True, repeats=10, both_sides=True),
    "osi": Recipe("all", tagged=False, repeats=10, both_sides=True),
    "oti": Recipe("all", tagged=False, repeats=10, both_sides=True),
}


class FormalitySettings(LabellerSettings):
    enabled: bool = False
    recipe: RecipeName = "tags"
    mine: bool = True  # take siblings in the corpus as rewrites
    repeats: int | None = Field(None, ge=0, le=100)  # None is the recipe's
    pairs_per_rewrite: PositiveInt = 12  # k: how many of each register are selected
    osi_rule: Literal["code", "paper"] = "code"
    oti_weight: float = Field(0.05, ge=0, le=1)

    @property
    def steps(self) -> Recipe:
        recipe = RECIPES[self.recipe]
        return recipe if self.repeats is None else recipe._replace(repeats=self.repeats)
