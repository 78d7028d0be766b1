"""PyMOL's command line passes every argument as text."""

import math

from qacore.errors import InputError


def integer(value: int | str, name: str) -> int:
    try:
        return int(value)
    except ValueError:
        raise InputError(f"{name} must be a whole number, not {value!r}") from None


def positive(value: float | str, name: str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise InputError(f"{name} must be a number above 0, not {value!r}")
    return number


def stores_b(store: str) -> bool:
    if store not in ("", "b"):
        raise InputError(f"store must be b or empty, not {store!r}")
    return store == "b"
