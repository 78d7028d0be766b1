"""The states of a file as structures, or as the reasons why they are none."""

from qacore.errors import InputError, attempt
from qacore.structure.build import build_structure
from qacore.structure.io import atom_tables, parse
from qacore.structure.sources import Entry
from qacore.structure.structure import Structure


def read_states(entry: Entry) -> list[Structure | InputError]:
    tables = attempt(lambda: atom_tables(parse(entry.read(), entry.path)))
    return (
        [tables] if isinstance(tables, InputError) else [attempt(build_structure, table) for table in tables]
    )
