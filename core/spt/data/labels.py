"""labels.csv: a row an episode, a column an axis."""

import csv
import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Literal

from spt.data.episode import Dataset
from spt.data.sheet import Row, as_text, read_sheet
from spt.errors import UserError
from spt.preference import BUILT_IN_AXES, Axes, Axis, canonical, parse_number

LABELS_FILE = "labels.csv"
LIMIT_BYTES = 20_000_000
EPISODE_HEADINGS = ("episode", "episode_index", "episode_id", "episode_number")
SUFFIXES = ("_confidence", "_by")

_NOTES = re.compile(r"#.*|(.*_)?(note|comment|remark)s?(_.*)?|description|instruction|task|operator|date|frames")
_NOT_KNOWN = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null")
_MISSPELT, _MOST_VALUES = 0.85, 12
# Beside a decimal mark of the other kind, or as spaces, marks of thousands are beyond doubt.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:(,)\d{3}(?:,\d{3})*\.\d+|(\.)\d{3}(?:\.\d{3})*,\d+|(\s)\d{3}(?:[.,]\d+)?)")
_AUTHORS: dict[str, Literal["model", "person"]] = {"": "person", "person": "person", "model": "model"}


@dataclass(frozen=True)
class Label:
    """How one episode was done, on one axis. `value` is None where that is not known."""

    episode: int
    axis: str
    value: str | None
    confidence: float | None = None  # 0 to 1
    by: Literal["model", "person"] = "person"


@dataclass(frozen=True)
class LabelSheet:
    header: Row
    columns: dict[str, int]  # where "episode", each axis and its suffixed columns are
    rows: dict[int, Row]  # by episode
    labels: list[Label]  # also the cells without a value that the model or a person has signed


def read_labels(path: Path, axes: Axes, episodes: Collection[int]) -> list[Label]:
    """The known cells, spelt as in `axes`, in the order of the episodes and then of `axes`."""
    labels = read_label_sheet(path, axes, episodes).labels
    return sorted((label for label in labels if label.value is not None), key=lambda label: label.episode)


def read_label_sheet(path: Path, axes: Axes, episodes: Collection[int], *, strict: bool = True) -> LabelSheet:
    """Unless `strict`, a column of an unknown axis is left alone. A misspelt one is refused either way."""
    header, rows, headings = _sheet(path, axes)
    columns = _columns(header, rows, headings, axes, f"{path}, line {header.line}", strict)
    for name in (name for name in columns if name in axes and axes[name].numeric):
        _require_one_decimal_mark(rows, columns[name], path)
    present, found, labels = set(episodes), dict[int, Row](), []
    for row in rows:
        where = f"{path}, line {row.line}"
        cells = {name: row.cells[at] if at < len(row.cells) else "" for name, at in columns.items()}
        if not any(cells.values()):
            continue
        episode = parse_episode(cells["episode"], present, where)
        if (first := found.setdefault(episode, row)) is not row:
            raise UserError(f"{where}: episode {episode} is already on line {first.line}. Keep one row for it.")
        for name in (name for name in axes if name in cells):
            value, by = _value(cells[name], name, axes[name], where), cells.get(f"{name}_by", "")
            if value is not None or by.casefold() in ("model", "person"):
                confidence = _confidence(cells.get(f"{name}_confidence", ""), where)
                labels.append(Label(episode, name, value, confidence, _author(by, where)))
    return LabelSheet(header, columns, found, labels)


def renumbered(path: Path, numbers: Mapping[int, int | None]) -> str:
    """The file's text with those episode numbers, less the rows that get none. Its axes need not be known."""
    header, rows, headings = _sheet(path, BUILT_IN_AXES)
    at = [_find(cell, headings) for cell in header.cells].index("episode")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header.cells)
    for row in rows:
        if cell := "".join(row.cells[at : at + 1]):
            if (number := numbers[parse_episode(cell, numbers, f"{path}, line {row.line}")]) is None:
                continue
            row.cells[at] = str(number)
        writer.writerow(row.cells)
    return text.getvalue()


def undefined_axes(path: Path, axes: Axes) -> dict[str, Axis]:
    """The file's other columns of labels, as axes of whatever they hold: enough to look at them, not to train."""
    header, rows, headings = _sheet(path, axes)
    found, held = {}, _held(rows)
    for at, heading in enumerate(header.cells):
        name = _key(heading)
        cells = {cell for cell in held[at] if cell.casefold() not in _NOT_KNOWN}
        known = _find(heading, headings) or _NOTES.fullmatch(name) or name.endswith(SUFFIXES)
        if not name or not cells or known or _is_misspelt(heading, axes):
            continue
        values = sorted({_key(cell.removeprefix("'")) for cell in cells})
        if all(parse_number(cell.removeprefix("'").replace(",", ".")) for cell in cells):
            found[name] = Axis(question=heading, phrase="{}")
        elif len(values) <= _MOST_VALUES:
            found[name] = Axis.model_construct(question=heading, values={value: value for value in values})
    return found


def labels_of(dataset: Dataset, axes: Axes, path: Path | None = None) -> list[Label]:
    """The labels in `path`, else those in the data set's own labels.csv, if it has one."""
    if path is None and not (dataset.path / LABELS_FILE).exists():
        return []
    labels = read_labels(
        path or dataset.path / LABELS_FILE, axes, [*(episode.index for episode in dataset), *dataset.missing_episodes]
    )
    absent = set(dataset.missing_episodes)  # a partial download may come with the labels of the whole
    return [label for label in labels if label.episode not in absent]


def preferences(labels: Iterable[Label]) -> dict[int, dict[str, str]]:
    """What is known of each episode: axis to value."""
    known: dict[int, dict[str, str]] = {}
    for label in labels:
        if label.value is not None:
            known.setdefault(label.episode, {})[label.axis] = label.value
    return known


def tally(labels: Iterable[Label]) -> dict[str, int]:
    """How many episodes have each `axis=value`."""
    return dict(sorted(Counter(f"{label.axis}={label.value}" for label in labels if label.value is not None).items()))


def with_spans(counts: Mapping[str, int], axes: Axes) -> dict[str, int]:
    """A `tally` for people: all the numbers of an axis count as one `axis=least to most`."""
    spans: dict[str, int] = {}
    for name, axis in axes.items():
        own = {key.partition("=")[2]: count for key, count in counts.items() if key.partition("=")[0] == name}
        if axis.numeric and len(own) > 1:
            own = {f"{min(own, key=float)} to {max(own, key=float)}": sum(own.values())}
        spans |= {f"{name}={value}": count for value, count in own.items()}
    return spans


def format_labels(labels: Iterable[Label]) -> str:
    """The text of a labels.csv. Of two labels for one cell, the later counts."""
    cells = {(label.episode, label.axis): label for label in labels}
    axes = list(dict.fromkeys(axis for _, axis in cells))
    suffixes = ("", *SUFFIXES) if any(label.by == "model" for label in cells.values()) else ("",)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["episode", *(as_text(axis + suffix) for axis in axes for suffix in suffixes)])
    for episode in sorted({episode for episode, _ in cells}):
        row = (cell for axis in axes for cell in label_cells(cells.get((episode, axis)))[: len(suffixes)])
        writer.writerow([episode, *row])
    return text.getvalue()


def label_cells(label: Label | None) -> tuple[str, str, str]:
    if label is None:
        return "", "", ""
    return as_text(label.value or ""), "" if label.confidence is None else f"{label.confidence:.4f}", label.by


def _sheet(path: Path, axes: Axes) -> tuple[Row, list[Row], dict[str, str]]:
    """The header, the rows under it, and the headings that mean something."""
    headings = {_key(name): "episode" for name in EPISODE_HEADINGS}
    headings |= {_key(name + suffix): name + suffix for suffix in (*SUFFIXES, "") for name in axes}

    def rank_header(cells: list[str]) -> int:
        known = {_find(cell, headings) for cell in cells} - {None}
        return ("episode" in known) * (1 + (sum(map(bool, cells)) > 1) + 2 * (len(known) > 1))

    rows = read_sheet(Path(path), LIMIT_BYTES, rank_header)
    if not rows:
        raise UserError(f'{path} has no header with an "episode" column. Start it with a line like: episode,clearance')
    return rows[0], rows[1:], headings


def _held(rows: list[Row]) -> defaultdict[int, set[str]]:
    """What each column holds."""
    held = defaultdict(set)
    for row in rows:
        for at, cell in enumerate(row.cells):
            if cell:
                held[at].add(cell)
    return held


def _columns(
    header: Row, rows: list[Row], headings: Mapping[str, str], axes: Axes, where: str, strict: bool
) -> dict[str, int]:
    """Where each known column is. Any other must plainly hold no labels, because dropping those would go unnoticed."""
    columns, held = dict[str, int](), _held(rows)
    for at, heading in enumerate(header.cells):
        if (name := _find(heading, headings)) is not None:
            if columns.setdefault(name, at) != at:
                raise UserError(f'{where}: there are two "{name}" columns. Keep one.')
        elif heading and not _NOTES.fullmatch(_key(heading)) and held[at] and (strict or _is_misspelt(heading, axes)):
            raise UserError(
                f'{where}: the column "{heading}" is no known axis.{_suggestion(heading, axes)} '
                f"The axes are {', '.join(axes) or 'none'}. Define an axis of your own in the file for --axes, "
                f'or head the column "#{heading}" if it holds no labels.'
            )
    for row in rows:
        for at, cell in enumerate(row.cells):
            row_number = at == 0 and cell.isdecimal()  # pandas and R write these under an empty heading
            if cell and not row_number and not any(header.cells[at : at + 1]):
                raise UserError(
                    f'{where}: column {at + 1} has no heading, but holds "{cell}" on line {row.line}. '
                    "Give it one, or put quotes around a cell that holds the delimiter."
                )
    for name in axes:
        if name not in columns and any(name + suffix in columns for suffix in SUFFIXES):
            raise UserError(f'{where}: there are columns about "{name}", but none for its values. Add it.')
    return columns


def parse_episode(cell: str, present: Collection[int], where: str) -> int:
    # "1.000" is not taken for 1, as half the world writes a thousand that way.
    match = re.fullmatch(r"'?(?:#|(?:episode|ep|demo)[ _-]?)?(\d{1,18})(?:[.,]00?|\.hdf5)?", cell, re.IGNORECASE)
    if not match:
        raise UserError(f'{where}: "{cell}" is not an episode number. Write a whole number, like 12.')
    if (episode := int(match[1])) not in present:
        have = f"its {len(present)} run from {min(present)} to {max(present)}" if present else "it has none"
        raise UserError(f"{where}: the data set has no episode {episode}; {have}. Correct or remove that row.")
    return episode


def _value(cell: str, name: str, axis: Axis, where: str) -> str | None:
    if axis.numeric:
        return _number(cell, name, where)
    values = {_key(value): value for value in axis.values}
    value = _find(cell, values) or _find(re.sub(r"^(\d+)[.,]00?$", r"\1", cell), values)
    if value is None and cell.casefold() not in _NOT_KNOWN:
        raise UserError(
            f'{where}: "{cell}" is not a value of {name}.{_suggestion(cell, axis.values)} '
            f"Write one of {', '.join(axis.values)}, or leave the cell empty."
        )
    return value


def _number(cell: str, name: str, where: str) -> str | None:
    if cell.casefold() in _NOT_KNOWN:
        return None
    text = cell.removeprefix("'").replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise UserError(
            f'{where}: the comma in "{cell}" may mark thousands or decimals. Write it with a point or none.'
        )
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(next(filter(None, grouped.groups())), "")
    if (number := parse_number(text.replace(",", "."))) is None:
        raise UserError(f'{where}: {name} takes a number without a unit, not "{cell}". Write one, or leave it empty.')
    return number


def _require_one_decimal_mark(rows: list[Row], at: int, path: Path) -> None:
    cells = [(row.line, cell) for row in rows for cell in row.cells[at : at + 1]]
    if any(re.fullmatch(r".*,(\d{1,2}|\d{4,})", cell) for _, cell in cells):
        for line, cell in cells:
            if re.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d{3}", cell):
                raise UserError(
                    f'{path}, line {line}: the point in "{cell}" may mark thousands, since other rows have decimal '
                    "commas. Write it with a comma or none."
                )


def _confidence(cell: str, where: str) -> float | None:
    if cell.casefold() in _NOT_KNOWN:
        return None
    try:
        confidence = float(cell.lstrip("'").removesuffix("%").replace(",", ".")) / (100 if cell.endswith("%") else 1)
        if 0 <= confidence <= 1:
            return confidence
    except ValueError:
        pass
    raise UserError(f'{where}: "{cell}" is not a confidence. Write a number from 0 to 1, or leave the cell empty.')


def _author(cell: str, where: str) -> Literal["model", "person"]:
    author = "" if cell.casefold() in _NOT_KNOWN else cell.casefold()
    if author not in _AUTHORS:
        raise UserError(f'{where}: a label is by "model" or "person", not by "{cell}". Write one of those.')
    return _AUTHORS[author]


def _key(text: str) -> str:
    # `canonical` drops hyphens, and would take -1 for 1.
    return "-" * text.startswith("-") + canonical(unicodedata.normalize("NFC", text))


def _find(cell: str, names: Mapping[str, str]) -> str | None:
    return names.get(_key(cell.removeprefix("'"))) or names.get(_key(cell))


def _is_misspelt(heading: str, axes: Axes) -> bool:
    return bool(get_close_matches(_key(heading)[:100], list(axes), cutoff=_MISSPELT))


def _suggestion(word: str, names: Iterable[str]) -> str:
    return "".join(f' Did you mean "{name}"?' for name in get_close_matches(canonical(word[:100]), list(names), n=1))
