"""What the command lines share: checked numbers, and errors as one line."""

import argparse
import sys
from collections.abc import Callable

from qacore.errors import InputError


def bounded(kind: type, low: float, high: float = float("inf")) -> Callable[[str], float]:
    """An argparse type for a number from `low` to `high`."""

    def convert(text: str) -> float:
        value = kind(text)
        if not low <= value <= high:
            limits = f"{low} or more" if high == float("inf") else f"from {low} to {high}"
            raise argparse.ArgumentTypeError(f"{text} is out of range: use {limits}")
        return value

    convert.__name__ = kind.__name__
    return convert


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: the best one present)")


def add_device_and_seed(parser: argparse.ArgumentParser) -> None:
    add_device(parser)
    add_seed(parser)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=bounded(int, 0), default=0, help="seed of all random choices (default: 0)"
    )


def exit_status(command: Callable[[], int]) -> int:
    """Run a command, and turn a user's mistake into one line and status 1."""
    try:
        return command()
    except BrokenPipeError:
        return 1
    except (InputError, OSError) as error:
        print(f"qacore: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
