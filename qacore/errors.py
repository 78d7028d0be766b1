"""The one exception that stands for a user's mistake."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause."""


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Put a file's name before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def check_choice(name: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def attempt(work: Callable[..., Result], *arguments: Any, **options: Any) -> Result | InputError:
    """The result of `work`, or its `InputError`, so that one bad model does not stop the others."""
    try:
        return work(*arguments, **options)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which would keep the model in memory
