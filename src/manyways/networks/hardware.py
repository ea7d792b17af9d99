"""The one place that chooses device and precision."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import torch

from manyways.errors import InputError, JobError

Precision = Literal["auto", "bf16", "fp32"]


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # of matrix products; weights stay in fp32

    def __str__(self) -> str:
        precision = "bf16" if self.dtype == torch.bfloat16 else "fp32"
        if self.device.type == "cuda":
            return f"{torch.cuda.get_device_name(self.device)}, {precision}"
        threads = torch.get_num_threads()
        return f"CPU, {threads} {'thread' if threads == 1 else 'threads'}, {precision}"

    @property
    def runs_ahead(self) -> bool:
        """Whether the host queues work for the device, so that reading a result would stall it."""
        return self.device.type == "cuda"

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Run a block from `seed`, then put the random state back."""
        saved = self.random_state()
        torch.manual_seed(seed)
        try:
            yield
        finally:
            self.restore_random_state(saved)

    def random_state(self) -> dict[str, torch.Tensor]:
        state = {"cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            state["cuda"] = torch.cuda.get_rng_state(self.device)
        return state

    def restore_random_state(self, state: Mapping[str, torch.Tensor]) -> None:
        torch.set_rng_state(state["cpu"])
        if self.device.type == "cuda" and "cuda" in state:
            torch.cuda.set_rng_state(state["cuda"], self.device)

    def measure_flops(self) -> float:
        """Return the best rate, in operations a second, of a few matrix products."""
        side = 4096 if self.device.type == "cuda" else 768
        matrix = torch.ones(side, side, device=self.device, dtype=self.dtype)
        fastest = float("inf")
        for _ in range(20):
            start = time.perf_counter()
            (matrix @ matrix)[0, 0].item()  # reading a value waits for the device
            fastest = min(fastest, time.perf_counter() - start)
        return 2 * side**3 / fastest


def choose_hardware(device: str = "auto", precision: Precision = "auto") -> Hardware:
    """Take CUDA when present, and bf16 only where the processor has instructions for it."""
    chosen = _choose_device(device)
    bf16 = _has_fast_bf16(chosen) if precision == "auto" else precision == "bf16"
    # oneDNN keeps a kernel for each of 1,024 matrix shapes. Batches come in so many shapes that
    # this alone takes 2 GB. It reads these two limits when it first runs.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "128")
    if chosen.type == "cuda":  # cuDNN's attention compiles anew for each shape, and ours all differ
        torch.backends.cuda.enable_cudnn_sdp(False)
        torch.cuda.set_device(chosen)
    return Hardware(chosen, torch.bfloat16 if bf16 else torch.float32)


def inference_hardware(device: str = "auto") -> Hardware:
    """On a CPU, keep fp32: rounding to bf16 would let a translation depend on its batch."""
    return choose_hardware(device, "fp32" if _choose_device(device).type == "cpu" else "auto")


@contextmanager
def explain_out_of_memory(advice: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # torch has a class for this on a GPU, but only a message on a CPU.
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "CPUAllocator" in str(error):
            raise JobError(f"Out of memory. {advice}") from error
        raise


def _choose_device(name: str) -> torch.device:
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    own_gpu = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"  # torchrun numbers a machine's processes
    if (full_name := own_gpu if name == "cuda" else name) not in present:
        raise InputError(f"No device {full_name!r} here. Choose from: auto, {', '.join(present)}.")
    return torch.device(full_name)


def _has_fast_bf16(device: torch.device) -> bool:
    # Emulated bf16 can be eighty times slower than fp32, so "supported" is not enough.
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.cpu._is_avx512_bf16_supported()
    )
