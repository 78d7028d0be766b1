"""The files that a batch has finished, a line of JSON each, so that a killed batch can go on."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from qacore.errors import InputError
from qacore.files import writing
from qacore.report.tables import Residues, Row, Scored

FORMAT_VERSION = 1


class Journal:
    def __init__(self, path: Path, settings: dict[str, Any], resume: bool) -> None:
        """`settings` are whatever a result depends on, besides the file itself."""
        self.path = path
        self.finished: dict[str, str] = {}  # each file's checksum
        self._offsets: dict[str, int] = {}
        with writing(path):
            self._file = path.open("r+b" if resume and path.exists() else "w+b")
        try:
            if not self._read(settings):
                self._append({"format": FORMAT_VERSION, "settings": settings})
        except InputError:
            self.close()
            raise

    def _read(self, settings: dict[str, Any]) -> bool:
        """Take in the whole lines, cut off a torn one, and say whether there was a header."""
        end = 0
        for line in self._file:
            try:
                record = json.loads(line if line.endswith(b"\n") else b"")
            except ValueError:
                break
            if end:
                self.finished[record["path"]], self._offsets[record["path"]] = record["checksum"], end
            elif record["format"] > FORMAT_VERSION:
                raise InputError(f"{self.path} has format {record['format']}, which needs a newer qacore")
            elif changed := [name for name in settings if record["settings"].get(name) != settings[name]]:
                raise InputError(
                    f"cannot resume with another {', '.join(changed)}: use the same, or leave out --resume"
                )
            end += len(line)
        self._file.truncate(end)
        return end > 0

    def add(self, path: str, checksum: str, states: list[Scored]) -> None:
        rows = [[row, residues and [column.tolist() for column in residues]] for row, residues in states]
        self._append({"path": path, "checksum": checksum, "states": rows})

    def recall(self, path: str) -> list[Scored]:
        self._file.seek(self._offsets[path])
        return [
            (Row._make([*row[:-1], tuple(row[-1])]), columns and Residues.of_lists(columns))
            for row, columns in json.loads(self._file.readline())["states"]
        ]

    def _append(self, record: dict[str, Any]) -> None:
        with writing(self.path):
            self._file.seek(0, 2)
            self._file.write(json.dumps(record).encode() + b"\n")
            self._file.flush()

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
