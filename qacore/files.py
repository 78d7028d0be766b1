"""Writing a file so that it is either complete or untouched."""

import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from qacore.errors import InputError


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Turn a full disk or an unwritable folder into an error that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe or a device, such as /dev/stdout."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block succeeds."""
    with writing(path):
        if is_stream(path := Path(path)):
            yield path
            return
        path = path.resolve()
        scratch = path.with_name(f".{path.stem[:48]}.{os.getpid()}{path.suffix}")
        try:
            yield scratch
            if path.is_file():
                shutil.copymode(path, scratch)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode(errors="surrogateescape"))


@contextmanager
def spooled(path: str | Path) -> Iterator[TextIO]:
    """Yield a file for text that takes long to make. It has no name until done, so a kill leaves no litter."""
    with ExitStack() as stack:
        with writing(path):
            folder = None if is_stream(Path(path)) else Path(path).resolve().parent
            spool = stack.enter_context(tempfile.TemporaryFile(buffering=0, dir=folder))
        text = io.TextIOWrapper(io.BufferedWriter(spool), "utf-8", "surrogateescape", newline="")
        yield text
        with replacing(path) as scratch, scratch.open("wb") as file:
            text.flush()
            spool.seek(0)
            shutil.copyfileobj(spool, file)


def safe_name(name: str) -> str:
    """`name` in characters that are safe in any file system, script or command."""
    return re.sub(r"[^\w.-]|^[.-]", "_", name, flags=re.ASCII)[:100] or "model"
