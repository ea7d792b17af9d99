"""The settings of `check` and `clean`, and of the cluster that may run them."""

import re
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from manyways.divergence.settings import DetectorSettings
from manyways.settings import Settings

LOCAL = "local"
_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-f:.]+\]):(?P<port>\d{1,5})")


class ClusterSettings(Settings):
    scheduler: str | None = None  # an address, or `local`
    workers: PositiveInt | None = None  # of a local cluster; None is one for each core
    timeout: PositiveFloat = 60  # seconds to wait while no worker works

    @property
    def is_used(self) -> bool:
        return bool(self.scheduler or self.workers)

    @property
    def address(self) -> str | None:
        return None if self.scheduler == LOCAL else self.scheduler

    @field_validator("scheduler")
    @classmethod
    def _is_an_address(cls, value: str | None) -> str | None:
        if value is None or (value := value.strip().rstrip("/")) == LOCAL:
            return value
        if not ((match := _ADDRESS.fullmatch(value)) and 0 < int(match["port"]) < 2**16):
            raise ValueError(f"give {LOCAL} or an address such as tcp://HOST:8786")
        return value

    @model_validator(mode="after")
    def _has_one_source_of_workers(self) -> Self:
        if self.address and self.workers:
            raise ValueError("a scheduler brings its own workers, so leave out cluster.workers")
        return self


Cuts = Literal["punctuation", "words"]


class CheckSettings(Settings):
    detector: DetectorSettings = DetectorSettings()
    cluster: ClusterSettings = ClusterSettings()
    threshold: float = Field(0.5, ge=0, le=1)
    ignore: tuple[str, ...] = ()  # rules to switch off
    cache: bool = True
    cuts: Cuts = "punctuation"  # where a repair may trim
