"""Running a decoder on its own words, one step at a time. No step waits for the device."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from manyways.models.protocol import Model, State
from manyways.models.tokenizer import Tokenizer
from manyways.training.exposure.sampling import StepLogits, choose, gumbel_noise, read_step
from manyways.training.objectives import ObjectiveSettings


class Unrolled(NamedTuple):
    reading: StepLogits  # each part is (B, J, ...)
    chosen: Tensor  # (B, J): the model's word at each step, whether it was then fed or not
    state: State


@dataclass(frozen=True)
class Unroller:
    """Step j is fed `inputs[:, j]` where `forced` (B, J) is true, and else the model's last word.

    The start token and the target's control tags are always fed.
    """

    settings: ObjectiveSettings
    tokenizer: Tokenizer

    def draw_forced(self, inputs: Tensor, rate: float) -> Tensor:
        """Toss a coin for each token, which comes up true at `rate`."""
        forced = torch.rand(inputs.shape, dtype=torch.float32, device=inputs.device) < rate
        forced[:, : 1 + self.tokenizer.target_tags] = True
        return forced

    def mixed_inputs(self, model: Model, state: State, inputs: Tensor, forced: Tensor) -> Tensor:
        """Return the ids (B, J) that are fed, from a pass without gradients."""
        fed = [inputs[:, 0]]
        with torch.no_grad():
            for j, noise in enumerate(self._noise(inputs)[:-1], 1):
                hidden, state = model.decode(model.embed(fed[-1][:, None]), state)
                chosen = choose(model.logits(hidden[:, 0]), noise)
                fed.append(torch.where(forced[:, j], inputs[:, j], chosen))
        # Some releases of torch would reuse the weights just cast, which carry no gradient.
        torch.clear_autocast_cache()
        return torch.stack(fed, 1)

    def unroll(
        self, model: Model, state: State, inputs: Tensor, forced: Tensor, words: Tensor
    ) -> Unrolled:
        """Decode with gradients through each choice, and read each step at `words` (B, J, K)."""
        tau, straight_through = self.settings.tau, self.settings.straight_through
        table = model.embed(torch.arange(len(self.tokenizer), device=inputs.device)[None])[0]
        given = model.embed(inputs).split(1, dim=1)
        fed, readings, chosen = given[0], [], []
        for j, noise in enumerate(self._noise(inputs)):
            hidden, state = model.decode(fed, state)
            logits = model.logits(hidden.squeeze(1))
            chosen.append(choose(logits.detach(), noise))
            reading, mixture = read_step(logits, words[:, j], noise, table, tau, straight_through)
            readings.append(reading)
            if j + 1 < len(given):
                own = mixture.unsqueeze(1)
                if straight_through:
                    own = own + model.embed(chosen[-1][:, None])
                fed = torch.where(forced[:, j + 1, None, None], given[j + 1], own)
        stacked = StepLogits(*(torch.stack(part, 1) for part in zip(*readings, strict=True)))
        return Unrolled(stacked, torch.stack(chosen, 1), state)

    def _noise(self, inputs: Tensor) -> Tensor:
        shape = inputs.size(1), len(inputs), len(self.tokenizer)
        return gumbel_noise(shape, self.settings.gamma, self.tokenizer.banned, inputs.device)
