"""What the detectors that train a network share."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from manyways.corpus.bitext import PADDING, Grid, known
from manyways.divergence.detectors.state import State, nested, section
from manyways.divergence.settings import DetectorSettings
from manyways.errors import JobError
from manyways.networks.hardware import Hardware, choose_hardware
from manyways.progress import tracked


def hardware_for(settings: DetectorSettings) -> Hardware:
    precision = "auto" if settings.precision == "int8" else settings.precision
    return choose_hardware(settings.device, precision)


def word_ids(grid: Grid, size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    source, target = (torch.from_numpy(known(ids, size)).to(device) for ids in grid[1:])
    return source, target


def run_bidirectional(
    forward: nn.LSTM, backward: nn.LSTM, vectors: Tensor, ids: Tensor
) -> list[Tensor]:
    """Read padded sentences from each end, without packing. Both results are (B, L, H)."""
    places = torch.arange(ids.size(1), device=ids.device)
    lengths = (ids != PADDING).sum(1, keepdim=True)
    mirror = torch.where(places < lengths, lengths - 1 - places, places)[:, :, None]
    mirrored, _ = backward(vectors.take_along_dim(mirror, 1))
    return [forward(vectors)[0], mirrored.take_along_dim(mirror, 1)]


def train_network(
    losses: Iterable[Tensor], steps: int, optimizer: torch.optim.Optimizer, max_norm: float
) -> None:
    """Take a step on each loss as it is made. The learning rate warms up, then decays to 0."""
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.05 * steps), 1, 2 * (1 - step / steps))
    )
    for loss in tracked(losses, steps, "Training the detector"):
        loss.backward()
        nn.utils.clip_grad_norm_(weights, max_norm)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    if not all(weight.isfinite().all() for weight in weights):
        raise JobError("The detector's training diverged. Try --set detector.precision=fp32.")


def network_state(network: nn.Module) -> State:
    return nested("network", {name: t.cpu() for name, t in network.state_dict().items()})


def stored_weights(state: State) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in section(state, "network").items()}
