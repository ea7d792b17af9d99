"""From a table to the steps that fill it.

A step is known by a fingerprint of its arguments, which name the steps that it needs by theirs.
So equal steps of different seeds, tests or tables are one, and a change reaches all that follow.
The digests of input files are kept apart from it, so that results can be reported without the data.
"""

import functools
import glob
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from manyways.atomic import real_path
from manyways.errors import InputError
from manyways.experiments.table import PLACES, TableSpec, TestSpec, check_known, deep_merge
from manyways.files import split_compression
from manyways.settings import Values, flatten
from manyways.stored import digest_of
from manyways.text.languages import Languages, matches

Digests = dict[str, str]  # of files, each under a hash of the path as the table writes it

PLACEHOLDER = re.compile(r"\{([\w-]+)\}")
_PART = re.compile(r"\{([\w-]+) */ *([1-9][0-9]*)\}")  # as {updates/2}, for a stage of a budget
# In other arguments, a bare word such as lstm is no path, even if a file has that name.
_PATH_ARGUMENTS = ("corpus", "corpora", "dev", "like", "sources", "model", "from_model")
_PATH_SIGN = re.compile(r"[./\\]|\{data\}")
# The arguments of `train` that would outrank a setting.
_OVERRIDING_ARGUMENTS = {
    **dict.fromkeys(["run.updates", "run.minutes"], ("updates", "minutes")),
    "run.seed": ("seed",),
    "run.device": ("device",),
    "model.arch": ("arch",),
    "model.latent": ("latent",),
    "objective.name": ("objective",),
    "curriculum.name": ("curriculum",),
    "curriculum.scores": ("scores",),
}


@dataclass(frozen=True)
class ExperimentStep:
    folder: str  # its name and fingerprint
    action: str = field(compare=False)
    arguments: Values = field(compare=False)  # with only the placeholders of PLACES left
    needs: tuple["ExperimentStep", ...] = field(compare=False)
    # The existing files that it reads, itself or through its needs.
    inputs: Digests = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        return self.folder.rpartition("-")[0]


@dataclass(frozen=True)
class Cell:
    """One system on one test, with all the seeds that give this same run."""

    system: str
    test: str
    seeds: list[int]
    fingerprint: str  # of all but the measures, so that a new column outdates no other
    step: ExperimentStep

    @property
    def key(self) -> str:
        return f"{self.system}/{self.test}/{self.seeds[0]}"


class InputFiles:
    """Finds the files that a step's arguments name, and digests each once."""

    def __init__(self, data: Path | None, outputs: Iterable[Path]) -> None:
        """`outputs` are the folders that we write, which may lie inside a folder of data."""
        self._data = data
        self._outputs = [real_path(folder) for folder in outputs]
        self._digest_of = functools.cache(digest_of)

    def digests(self, arguments: Values) -> Digests:
        langs = str(arguments.get("langs", ""))
        digests = {}
        for text in _possible_paths(arguments):
            with suppress(OSError, ValueError):  # no path at all, or one that the step will refuse
                if files := sorted(self._find(text, langs)):
                    digests[_fingerprint(text, langs)] = _fingerprint(*map(self._digest_of, files))
        return digests

    def _find(self, text: str, langs: str) -> list[Path]:
        """`text` may be a file, a folder, a pattern with `*`, or the prefix of aligned files."""
        if self._data:
            text = text.replace("{data}", str(self._data))
        path = Path(text)
        if path.name in ("", "..") or PLACEHOLDER.match(text):
            return []
        if path.is_file():
            return [path]
        if path.is_dir():
            return self._files_under(real_path(path))
        pattern = path.name if "*" in path.name else f"{glob.escape(path.name)}.*"
        files = [file for file in path.parent.glob(pattern) if file.is_file()]
        # Another language's file under the same prefix is no input.
        return [file for file in files if _is_in_languages(file, langs)] or files

    def _files_under(self, folder: Path) -> list[Path]:
        ours = {output for output in self._outputs if folder in output.parents}
        files = (file for file in folder.rglob("[!.]*") if file.is_file())
        return [file for file in files if ours.isdisjoint(file.parents)]


def _possible_paths(arguments: Values) -> Iterator[str]:
    for name, value in arguments.items():
        texts: list[str] = []
        map_strings(value, texts.append)
        yield from (text for text in texts if name in _PATH_ARGUMENTS or _PATH_SIGN.search(text))


def _is_in_languages(file: Path, langs: str) -> bool:
    extension = split_compression(file)[0].suffix[1:]
    return bool(langs) and any(matches(code, extension) for code in Languages.parse(langs))


def have_changed(recorded: Digests, current: Digests) -> bool:
    """A file that is absent, or was not recorded, counts as unchanged."""
    return any(recorded.get(key, digest) != digest for key, digest in current.items())


def plan_cells(table: TableSpec, files: InputFiles) -> list[Cell]:
    cells: dict[tuple[str, str, str], Cell] = {}
    for seed in dict.fromkeys(table.seeds):
        for system_name, test_name in _systems_and_tests(table, seed):
            planner = _Planner(table, table.tests[test_name], seed, files)
            try:
                cell = planner.cell(system_name, test_name)
            except InputError as error:
                raise InputError(f"{table.path}: systems.{system_name}: {error}") from None
            cells.setdefault((system_name, test_name, cell.fingerprint), cell).seeds.append(seed)
    return list(cells.values())


def _systems_and_tests(table: TableSpec, seed: int) -> Iterator[tuple[str, str]]:
    for name, system in table.systems.items():
        if seed in (system.seeds or table.seeds):
            yield from ((name, test) for test in system.tests or table.tests)


class _Planner:
    """Turns a table's descriptions into steps, for one test and one seed."""

    def __init__(self, table: TableSpec, test: TestSpec, seed: int, files: InputFiles) -> None:
        self._table, self._test, self._files = table, test, files
        self._settings = {name: value for name, value in table.overrides.items() if "." in name}
        self._variables = table.variables | test.variables | {"seed": seed}
        self._variables |= {k: v for k, v in table.overrides.items() if k in self._variables}
        self._steps = table.steps | {
            name: {"run": "train"} | system.train
            for name, system in table.systems.items()
            if system.train is not None
        }

    def cell(self, system_name: str, test_name: str) -> Cell:
        test, system = self._test, self._table.systems[system_name]
        needs: list[ExperimentStep] = []
        arguments = test.model_dump(include={"corpus", "langs", "restyle"})
        arguments["model"] = system.model if system.train is None else f"{{{system_name}}}"
        arguments |= system.model_dump(include={"engine"}, exclude_none=True)
        arguments["decode"] = flatten(self._table.decode) | flatten(system.decode)
        arguments = self._expand(arguments, needs, ())
        fingerprint = _fingerprint(arguments)
        arguments |= test.model_dump(include={"examples", "curves"})
        arguments |= {"measures": sorted(test.columns), "device": "{device}"}
        step = self._step(f"{system_name}-on-{test_name}", "measure", arguments, needs)
        return Cell(system_name, test_name, [], fingerprint, step)

    def _step(
        self, name: str, action: str, arguments: Values, needs: list[ExperimentStep]
    ) -> ExperimentStep:
        inputs = self._files.digests(arguments)
        for need in needs:
            inputs |= need.inputs
        folder = f"{name}-{_fingerprint(action, arguments)}"
        return ExperimentStep(folder, action, arguments, tuple(dict.fromkeys(needs)), inputs)

    def _expand(self, value: Any, needs: list[ExperimentStep], path: tuple[str, ...]) -> Any:
        """Fill the placeholders in `value`, adding the steps that they name to `needs`."""

        def fill(text: str) -> Any:
            if part := _PART.fullmatch(text):
                total = self._resolve(part[1], needs, path)
                if not isinstance(total, int) or total % int(part[2]):
                    raise InputError(f"{text} is not a whole number. Change {part[1]}.")
                return total // int(part[2])
            if whole := PLACEHOLDER.fullmatch(text):  # keeps the type of a number or a list
                return self._resolve(whole[1], needs, path)
            return PLACEHOLDER.sub(lambda found: str(self._resolve(found[1], needs, path)), text)

        return map_strings(value, fill)

    def _resolve(self, name: str, needs: list[ExperimentStep], path: tuple[str, ...]) -> Any:
        if name in PLACES:
            return f"{{{name}}}"
        _check_cycle(name, path)
        check_known(name, [*self._variables, *self._steps], "unknown variable or step")
        if name in self._variables:
            return self._expand(self._variables[name], needs, (*path, name))
        own_needs: list[ExperimentStep] = []
        description = self._describe(name, ())
        if not isinstance(action := description.pop("run", None), str):
            raise InputError(f'steps.{name} does not say what to do. Add run = "train" or another.')
        if action == "train":
            description = {"seed": "{seed}"} | description
        arguments = self._expand(description, own_needs, (*path, name))
        if action == "train":
            arguments = self._training_arguments(arguments)
        needs.append(self._step(name, action, arguments, own_needs))
        return f"{{work}}/{needs[-1].folder}"

    def _describe(self, name: str, path: tuple[str, ...]) -> Values:
        _check_cycle(name, path)
        description = dict(self._steps[name])
        if isinstance(settings := description.get("settings"), dict):
            description["settings"] = flatten(settings)
        if (parent := description.pop("extends", None)) is None:
            return description
        check_known(parent, self._steps, f"{name} extends an unknown step")
        return deep_merge(self._describe(parent, (*path, name)), description)

    def _training_arguments(self, arguments: Values) -> Values:
        if not isinstance(settings := arguments.get("settings", {}), dict):
            raise InputError(f"settings is {settings!r}. Give a table of names and values.")
        overrides = self._settings
        if "from" in arguments:  # its shape is that of the model that it starts from
            arguments["from_model"] = arguments.pop("from")
            overrides = {
                name: value
                for name, value in overrides.items()
                if not name.startswith("model.") or name == "model.dropout"
            }
        replaced = {
            argument for name in overrides for argument in _OVERRIDING_ARGUMENTS.get(name, ())
        }
        arguments = {name: value for name, value in arguments.items() if name not in replaced}
        return arguments | {"settings": {"run.device": "{device}"} | flatten(settings) | overrides}


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """Change each string in `value`. One that becomes a list inside a list is spliced in."""
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        items = [map_strings(item, change) for item in value]
        return [one for item in items for one in (item if isinstance(item, list) else [item])]
    return change(value) if isinstance(value, str) else value


def _fingerprint(*description: Any) -> str:
    text = json.dumps(description, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _check_cycle(name: str, path: tuple[str, ...]) -> None:
    if name in path:
        circle = " -> ".join([*path[path.index(name) :], name])
        raise InputError(f"{name} depends on itself: {circle}. Break the circle.")
