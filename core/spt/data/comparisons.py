"""comparisons.csv: a row for each pair of episodes of one data set, with which of the two is better."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from spt.data.labels import LIMIT_BYTES, parse_episode
from spt.data.sheet import Row, read_sheet
from spt.errors import UserError
from spt.files import write_text
from spt.preference import canonical

COMPARISONS_FILE = "comparisons.csv"
VERSION = 1

Verdict = Literal["left", "right", "equal", "skip"]

_NEEDED = ("left", "right", "verdict")
_HEADINGS = {
    **{name: name for name in (*_NEEDED, "version")},
    **{f"{side}_episode": side for side in ("left", "right")},
    **{f"episode_{side}": side for side in ("left", "right")},
    **dict.fromkeys(("better", "winner", "choice"), "verdict"),
}
_VERDICTS: dict[str, Verdict] = {
    "left": "left",
    "right": "right",
    "equal": "equal",
    "tie": "equal",
    "same": "equal",
    "skip": "skip",
    "skipped": "skip",
}
_NOT_JUDGED = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null")


@dataclass(frozen=True)
class Comparison:
    """`left` and `right` are episode indices. A skip says only that the pair was seen."""

    left: int
    right: int
    verdict: Verdict

    @property
    def pair(self) -> tuple[int, int]:
        """The same whichever side each episode was on."""
        return min(self.left, self.right), max(self.left, self.right)

    @property
    def winner(self) -> int | None:
        return {"left": self.left, "right": self.right}.get(self.verdict)


def read_comparisons(path: Path, episodes: Collection[int], *, skips: bool = False) -> list[Comparison]:
    """The judgements in the file's order, each pair once; with `skips`, also the rows that judge nothing."""
    return [each for each in comparisons_by_line(path, episodes).values() if skips or each.verdict != "skip"]


def comparisons_by_line(path: Path, episodes: Collection[int]) -> dict[int, Comparison]:
    rows = read_sheet(Path(path), LIMIT_BYTES, rank_header)
    if not rows:
        raise UserError(f"{path} has no header that names its columns. Start it with the line: {','.join(_NEEDED)}")
    header, *rows = rows
    columns = _columns(header, f"{path}, line {header.line}")
    present, found, judged = set(episodes), dict[int, Comparison](), dict[tuple[int, int], int]()
    for row in rows:
        where = f"{path}, line {row.line}"
        cells = {name: "".join(row.cells[at : at + 1]) for name, at in columns.items()}
        if not any(cells[name] for name in _NEEDED):
            continue
        if any(row.cells[len(header.cells) :]):
            raise UserError(f"{where} has more cells than the header. Put quotes around one that holds the delimiter.")
        comparison = found[row.line] = _comparison(cells, present, where)
        if comparison.verdict != "skip" and (line := judged.setdefault(comparison.pair, row.line)) != row.line:
            clash = "repeats" if found[line].winner == comparison.winner else "contradicts"
            raise UserError(
                f"{where} {clash} line {line}: both compare episodes {comparison.left} and {comparison.right}. "
                "Keep one row for each pair."
            )
    return found


def format_comparisons(comparisons: Iterable[Comparison]) -> str:
    """The version is a column, as a line above the header would break most readers."""
    rows = (f"{each.left},{each.right},{each.verdict},{VERSION}\n" for each in comparisons)
    return "left,right,verdict,version\n" + "".join(rows)


def write_comparisons(path: Path, comparisons: Iterable[Comparison]) -> None:
    write_text(path, format_comparisons(comparisons))


def column_name(heading: str) -> str | None:
    return _HEADINGS.get(canonical(heading.removeprefix("'")))


def rank_header(cells: list[str]) -> int:
    known = len({column_name(cell) for cell in cells} - {None})
    return known if known > 1 else 0


def _columns(header: Row, where: str) -> dict[str, int]:
    """Other columns are the user's own notes."""
    columns: dict[str, int] = {}
    for at, name in enumerate(map(column_name, header.cells)):
        if name is not None and columns.setdefault(name, at) != at:
            raise UserError(f'{where}: there are two "{name}" columns. Keep one.')
    for name in _NEEDED:
        if name not in columns:
            raise UserError(f'{where}: there is no "{name}" column. The header needs {", ".join(_NEEDED)}.')
    return columns


def _comparison(cells: dict[str, str], present: Collection[int], where: str) -> Comparison:
    if not re.fullmatch(rf"('?{VERSION}([.,]00?)?)?", version := cells.get("version", "")):
        raise UserError(f'{where} is of version "{version}", and this SPT reads {VERSION}. Upgrade SPT, or correct it.')
    left, right = (parse_episode(cells[side], present, where) for side in ("left", "right"))
    if left == right:
        raise UserError(f"{where} compares episode {left} with itself. Correct or remove that row.")
    word = cells["verdict"].removeprefix("'").casefold()
    if word not in _VERDICTS and word not in _NOT_JUDGED:
        raise UserError(f'{where}: "{cells["verdict"]}" is not a verdict. Write left, right, equal or skip.')
    return Comparison(left, right, _VERDICTS.get(word, "skip"))
