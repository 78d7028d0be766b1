"""Where a batch's results go, checked before any work is done."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from qacore.errors import InputError
from qacore.files import is_stream, writing
from qacore.structure.sources import is_archive, is_model


@dataclass(frozen=True)
class Outputs:
    csv: Path | None = None
    residue_csv: Path | None = None
    report: Path | None = None
    annotate: Path | None = None  # a folder

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.csv, self.residue_csv, self.report) if path]

    @property
    def per_residue(self) -> bool:
        return bool(self.residue_csv or self.report or self.annotate)

    @property
    def journal(self) -> Path | None:
        """Where finished files are noted until the batch is complete."""
        beside = [path.with_name(f".{path.name[:48]}.progress") for path in self.files if not is_stream(path)]
        return beside[0] if beside else self.annotate / ".progress" if self.annotate else None

    def prepare(self, inputs: Iterable[str | Path | None]) -> None:
        """Refuse what would replace an input or any other structure, or has nowhere to go. Make the folder."""
        taken = {Path(path).resolve() for path in inputs if path}
        if self.annotate:
            folder = self.annotate.resolve()
            if any(
                folder == path or (folder == path.parent and path.is_file() and not is_archive(path))
                for path in taken
            ):
                raise InputError(f"{self.annotate} holds the models themselves: annotate into another folder")
            with writing(self.annotate):
                self.annotate.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
        check_files(self.files, taken)


def check_files(outputs: Iterable[Path], inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse a table or picture that would replace an input or a structure, or that has nowhere to go."""
    taken = {Path(path).resolve() for path in inputs if path}
    for path in outputs:
        precious = path.is_file() and (is_model(path, path.read_bytes) or is_archive(path))
        if path.resolve() in taken or precious:
            raise InputError(f"will not write over {path}: choose another name")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(
                f"cannot write {path}: {'it is a folder' if path.is_dir() else 'no such folder'}"
            )
        if not is_stream(path):
            with writing(path):
                tempfile.TemporaryFile(dir=path.resolve().parent).close()
        taken.add(path.resolve())
