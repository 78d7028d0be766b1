"""The files in a folder or an archive. Archives are read in memory, never unpacked to disk."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath, PurePosixPath

from qacore.errors import InputError
from qacore.structure.io import MAX_FILE_BYTES, read_bytes

MAX_ARCHIVE_BYTES = 100 << 30  # unpacked
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.bz2")
_MODEL_SUFFIXES = {".pdb", ".ent", ".cif", ".mmcif", ".ts"}
_ARCHIVE_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
)


@dataclass(frozen=True)
class Entry:
    path: str  # as the user gave it, followed by the place inside a folder or archive
    read: Callable[[], bytes]  # raises InputError


def find_models(paths: Iterable[str | Path]) -> Iterator[Entry]:
    """The model files that `paths` name or hold. A path that gives none gives an entry that fails to read."""
    for path in map(str, paths):
        if not Path(path).is_dir() and not is_archive(path):
            yield Entry(path, partial(read_bytes, path))
            continue
        found = False
        try:
            for name, read in members(path):
                if is_model(name, read):
                    found = True
                    yield Entry(f"{path.rstrip('/')}/{name}", read)
            if not found:
                raise InputError("holds no PDB or mmCIF files")
        except InputError as error:
            yield Entry(path, partial(_fail, str(error)))


def is_archive(path: str | Path) -> bool:
    return str(path).lower().endswith(_ARCHIVES)


def is_model(name: PurePath, read: Callable[[], bytes]) -> bool:
    """Whether a file is a model: by its suffix or, as CASP's files have none, by holding ATOM records."""
    suffix = PurePosixPath(name.name.lower().removesuffix(".gz")).suffix
    if suffix in _MODEL_SUFFIXES or (suffix[:4] == ".pdb" and suffix[4:].isdigit()):
        return True
    try:
        return not suffix[1:].isalpha() and b"\nATOM  " in read()
    except InputError:
        return False


def members(path: str | Path) -> Iterator[tuple[PurePosixPath, Callable[[], bytes]]]:
    """The relative name and a reader of each file in a folder or archive, hidden ones apart."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"cannot read {path}: No such file or directory")
    try:
        listing = (
            _folder(path) if path.is_dir() else _zip(path) if path.suffix.lower() == ".zip" else _tar(path)
        )
        for name, read in listing:
            if not any(part.startswith((".", "__MACOSX")) and part != ".." for part in name.parts):
                yield name, read
    except _ARCHIVE_ERRORS as error:
        raise InputError(
            f"{path} is not a readable folder or archive: {str(error).splitlines()[0]}"
        ) from error


def _folder(path: Path) -> Iterator[tuple[PurePosixPath, Callable[[], bytes]]]:
    for child in sorted(path.iterdir()):
        if not child.is_dir():
            yield PurePosixPath(child.name), partial(read_bytes, child)
        elif not child.name.startswith(".") and not path.resolve().is_relative_to(child.resolve()):
            yield from ((child.name / name, read) for name, read in _folder(child))


def _zip(path: Path) -> Iterator[tuple[PurePosixPath, Callable[[], bytes]]]:
    with zipfile.ZipFile(path) as archive:
        _check_unpacked(sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            if not member.is_dir():
                yield PurePosixPath(member.filename), _load(member.file_size, partial(archive.read, member))


def _tar(path: Path) -> Iterator[tuple[PurePosixPath, Callable[[], bytes]]]:
    with tarfile.open(path) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or memory would grow with the archive
            _check_unpacked(member.offset_data + member.size)
            if member.isfile() and (stream := archive.extractfile(member)):
                yield PurePosixPath(member.name), _load(member.size, stream.read)


def _check_unpacked(size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise InputError(f"the archive unpacks past the limit of {MAX_ARCHIVE_BYTES >> 30} GB")


def _load(size: int, read: Callable[[], bytes]) -> Callable[[], bytes]:
    """Read a member now, while its archive is open."""
    if size > MAX_FILE_BYTES:
        return partial(_fail, f"the file unpacks past the limit of {MAX_FILE_BYTES >> 20} MB")
    return partial(bytes, read())


def _fail(message: str) -> bytes:
    raise InputError(message)
