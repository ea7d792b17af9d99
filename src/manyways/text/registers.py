"""The two registers that a translation can be asked to be in."""

from typing import Literal, get_args

from manyways.errors import InputError

Register = Literal["formal", "informal"]
REGISTERS: tuple[Register, Register] = get_args(Register)


def opposite(register: Register) -> Register:
    return "informal" if register == "formal" else "formal"


def parse_register(name: str) -> Register:
    for register in REGISTERS:
        if register == str(name).strip().lower():
            return register
    raise InputError(f"Unknown formality {name!r}. Choose formal or informal.")
