"""CSV as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spt.data.text_file import read_text
from spt.errors import UserError

_DELIMITERS = ",;\t|"
_TITLE_LINES = 100
# What a spreadsheet would run as a formula, or turn into a date or another spelling of the number.
_NOT_TEXT = re.compile(r"[\s=+\-@'].*|(?!(0|[1-9]\d{0,7})(\.\d{0,6}[1-9])?\Z)[\d.][\d.,:/eE%+ -]*", re.DOTALL)


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    last_line: int  # a quoted cell may hold line breaks
    delimiter: str


def read_sheet(path: Path, limit_bytes: int, rank_header: Callable[[list[str]], int]) -> list[Row]:
    """The header and the rows under it, without empty rows and `#` comments.

    The header is the first line that, split at some delimiter, ranks highest. If none ranks above 0, there are no rows.
    """
    lines = io.StringIO(read_text(path, limit_bytes), newline=None).readlines()
    best, start, delimiter = 0, len(lines), ","
    for number, line in enumerate(lines[:_TITLE_LINES]):
        for candidate in _DELIMITERS:
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=candidate, skipinitialspace=True))
            if (rank := rank_header(list(map(_trim, cells)))) > best:
                best, start, delimiter = rank, number, candidate

    # Unless strict, one stray quote would silently swallow all the rows after it.
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    number = start + 1
    try:
        for cells in reader:
            cells = list(map(_trim, cells))
            if any(cells) and not _is_comment(cells):
                rows.append(Row(number, cells, start + reader.line_num, delimiter))
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f'{path}, line {number}: {error}. Check the quotes (") in that row.') from None
    return rows


def as_text(text: str) -> str:
    """Put a spreadsheet's mark of text, an apostrophe, before whatever it would otherwise run or change."""
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text


def _is_comment(cells: list[str]) -> bool:
    # "#3" may be meant as a number, and a row with more cells may hold labels beside a note.
    return bool(re.match(r"#(?!\d)", cells[0])) and not any(cells[1:])


def _trim(cell: str) -> str:
    return cell.strip().strip("\u200b\ufeff").strip()
