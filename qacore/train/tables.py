"""Reading tables of labels or scores as spreadsheets save them."""

import csv
import io
import math

from qacore.errors import InputError


def read_table(data: bytes, name: str, required: tuple[str, ...]) -> list[dict[str, str]]:
    """The rows under the header, which is the first line with the `required` columns. Keys are lower case."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not UTF-8 text: save it as CSV UTF-8") from error
    for delimiter in ",;\t":
        try:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            lines = [[cell.strip() for cell in line] for line in reader]
        except csv.Error as error:
            raise InputError(f"{name} is not a readable table: {error}") from error
        for index, line in enumerate(lines):
            header = [cell.lower() for cell in line]
            if set(required) <= set(header):
                return [
                    _row(header, cells, name) for cells in lines[index + 1 :] if any(cells) and cells != line
                ]
    raise InputError(f"{name} needs a header with the columns {', '.join(required)}")


def _row(header: list[str], cells: list[str], name: str) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise InputError(f"{name}: the row {', '.join(cells)} has more cells than the header")
    return dict(zip(header, cells + [""] * len(header), strict=False))


def number(cell: str, where: str) -> float:
    """A cell's value, with a point or a comma for decimals, or NaN if it is blank."""
    try:
        value = (
            math.nan
            if cell.upper() in ("", "NA", "N/A", "#N/A")
            else float(cell.replace(",", ".").rstrip("%"))
        )
    except ValueError:
        value = math.inf
    if math.isinf(value):
        raise InputError(f"{where}: {cell!r} is not a number")
    return value / 100 if cell.endswith("%") else value
