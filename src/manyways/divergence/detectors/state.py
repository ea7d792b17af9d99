"""All that a detector has learnt, as named arrays."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

State = dict[str, NDArray[Any]]


def nested(name: str, arrays: Mapping[str, Any]) -> State:
    """Put `name` and a dot before each key."""
    return {f"{name}.{key}": np.asarray(array, order="C") for key, array in arrays.items()}


def section(state: State, name: str) -> State:
    """Return the arrays that `nested` put under `name`."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): a for key, a in state.items() if key.startswith(prefix)}


def from_json(value: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), dtype=np.uint8)


def to_json(array: NDArray[np.uint8]) -> Any:
    return json.loads(array.tobytes())


def digest(state: State, *others: object) -> str:
    hasher = hashlib.blake2b(repr(others).encode(), digest_size=16)
    for name in sorted(state):
        hasher.update(name.encode() + state[name].tobytes())
    return hasher.hexdigest()
