"""The Labels page's routes. Each reads the file anew, since a person or `spt label` may have changed it."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from spt.data.episode import Dataset
from spt.data.label_edit import LabelEdit
from spt.data.labels import Label
from spt.data.sheet_edit import Conflict
from spt.errors import UserError
from spt.preference import Axes, parse_number
from spt_app.console.route import Body, json_router


class Cell(Body):
    value: str | None = Field(max_length=1000)  # None: it can't be told
    confidence: float | None = Field(default=None, ge=0, le=1)
    by: Literal["model", "person"] = "person"


class Change(Body):
    """None is an empty cell. To undo a change, swap `was` and `now`."""

    episode: int
    axis: str = Field(max_length=1000)
    was: Cell | None
    now: Cell | None


class AxisInfo(BaseModel):
    name: str
    question: str
    values: dict[str, str]  # none for a number
    hint: str
    suggested: bool


class Demonstration(BaseModel):
    index: int
    instruction: str
    duration_s: float
    cells: dict[str, Cell]  # by axis


class Overview(BaseModel):
    dataset: str
    file: str
    cameras: list[str]
    axes: list[AxisInfo]
    episodes: list[Demonstration]


def label_routes(dataset: Dataset, file: Path, axes: Axes, suggested: Iterable[str]) -> APIRouter:
    """The page begins with the `suggested` axes and those of the file. A file that can't be read is refused here."""
    present, suggested = {episode.index for episode in dataset}, set(suggested)
    sheet = file, axes, [*present, *dataset.missing_episodes]
    LabelEdit(*sheet)
    router, writing = json_router(), threading.Lock()

    @router.get("/labels")
    def overview() -> Overview:
        edit, cells = LabelEdit(*sheet), dict[int, dict[str, Cell]]()
        for label in edit.labels.values():
            cells.setdefault(label.episode, {})[label.axis] = _cell(label)
        first = suggested | set(edit.axes_in_file)
        return Overview(
            dataset=str(dataset.path),
            file=str(file),
            cameras=list(dataset.cameras),
            axes=[
                AxisInfo(name=name, question=x.question, values=x.values, hint=x.phrase or "", suggested=name in first)
                for name, x in axes.items()
            ],
            episodes=[
                Demonstration(
                    index=x.index,
                    instruction=x.instruction,
                    duration_s=len(x) / dataset.fps,
                    cells=cells.get(x.index, {}),
                )
                for x in dataset
            ],
        )

    @router.put("/labels")
    def change(change: Change) -> Cell | None:
        """It answers once the file is on disk, with the cell as it is there."""
        if change.episode not in present or change.axis not in axes:
            raise HTTPException(404, "the data set has no such episode, or there is no such axis. Reload the page.")
        place, now = (change.episode, change.axis), change.now
        label = Label(*place, _checked(now.value, change.axis, axes), now.confidence, now.by) if now else None
        with writing:
            edit = LabelEdit(*sheet)
            if (_cell(edit.labels[place]) if place in edit.labels else None) != change.was:
                raise Conflict(
                    f"{change.axis} of episode {change.episode} has been changed elsewhere, and stays as it is there."
                )
            saved = edit.save({place: label})
        return _cell(saved[place]) if place in saved else None

    return router


def _cell(label: Label) -> Cell:
    return Cell(value=label.value, confidence=label.confidence, by=label.by)


def _checked(value: str | None, name: str, axes: Axes) -> str | None:
    """A label is what was done, so a number may lie outside what a checkpoint can be asked for."""
    if value is None or value in axes[name].values:
        return value
    if not axes[name].numeric:
        raise UserError(f'"{value}" is not a value of {name}. Choose one of {axes[name].describe()}.')
    if (number := parse_number(value.strip())) is None:
        raise UserError(f'{name} takes a number such as 12.5, with no unit, and not "{value}".')
    return number
