"""What works through a stream of batches."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic, Protocol, TypeVar

from manyways.checking.settings import ClusterSettings
from manyways.errors import require_extra

Tool = TypeVar("Tool")
Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)
Tool_contra = TypeVar("Tool_contra", contravariant=True)


class BatchTask(Protocol[Tool_contra, Result_co]):
    """One batch and what to do with it. It may be pickled, and may be run more than once."""

    @property
    def subject(self) -> str:
        """What a message calls this batch."""

    def run(self, tool: Tool_contra, /) -> Result_co: ...


class Pool(Protocol[Tool]):
    def equip(self, build: Callable[[], Tool]) -> None:
        """Say, once and first, how each worker makes the costly thing that all tasks use."""

    def map(self, tasks: Iterable[BatchTask[Tool, Result]]) -> Iterator[Result]:
        """Yield every result in the order of `tasks`, reading only a bounded number ahead."""


class ThisProcess(Generic[Tool]):
    def equip(self, build: Callable[[], Tool]) -> None:
        self._tool = build()

    def map(self, tasks: Iterable[BatchTask[Tool, Result]]) -> Iterator[Result]:
        return (task.run(self._tool) for task in tasks)


def open_pool(settings: ClusterSettings) -> AbstractContextManager[Pool[Any]]:
    if not settings.is_used:
        return nullcontext(ThisProcess())
    require_extra("A cluster", "cluster", "dask", "distributed")
    from manyways.checking.cluster.connecting import connected

    return connected(settings)
