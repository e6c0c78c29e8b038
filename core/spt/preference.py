"""Axes of style, the commands that name their values, and the prompts that carry them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from spt.errors import UserError

Preference = Mapping[str, str]  # axis -> value

_LEVELS = tuple("0123456789")  # a numeric axis's answers, from one end of its scale to the other
_NUMBER = re.compile(r"[+-]?(\d{1,18}(\.\d*)?|\.\d+)([eE][+-]?\d\d?)?")  # too short to overflow


class Axis(BaseModel):
    """One way in which executions of a task differ: by named `values`, or by a number that goes into a `phrase`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    question: str = Field(min_length=1)
    values: dict[str, str] = {}  # value -> the phrase that asks for it
    phrase: str | None = None  # with {} for the number
    scale: tuple[float, float] | None = None  # the numbers that Stage A saw, and that the network counts in
    range: tuple[float, float] | None = None  # those that were last demonstrated, and so can be asked for

    @model_validator(mode="after")
    def _named_or_numeric(self) -> Self:
        if not (len(self.values) >= 2 if self.phrase is None else "{}" in self.phrase and not self.values):
            raise ValueError("an axis needs either two or more values, or a phrase with {} where its number goes")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("the scale must rise")
        return self

    @property
    def numeric(self) -> bool:
        return self.phrase is not None

    @property
    def answers(self) -> tuple[str, ...]:
        """What the recognizer may say."""
        return _LEVELS if self.numeric else tuple(self.values)

    def place(self, value: str) -> float:
        """Where a value lies among the `answers`, counted from 0. A number may lie between two."""
        if not self.scale:
            return self.answers.index(value)
        return (float(value) - self.scale[0]) / (self.scale[1] - self.scale[0]) * (len(_LEVELS) - 1)

    def value_at(self, place: float) -> str:
        if not self.scale:
            return self.answers[round(place)]
        low, high = self.scale
        digits = max(2 - math.floor(math.log10(high - low)), 0)
        return format_number(round(low + place / (len(_LEVELS) - 1) * (high - low), digits))

    def agree(self, value: str, other: str) -> bool:
        """Numbers do when they are within a ninth of the scale."""
        return abs(self.place(value) - self.place(other)) <= 1 if self.numeric else value == other

    def allows(self, value: str) -> bool:
        if not self.numeric:
            return value in self.values
        return parse_number(value) == value and (not self.range or self.range[0] <= float(value) <= self.range[1])

    def describe(self) -> str:
        if not self.numeric:
            return ", ".join(self.values)
        return "a number" + (" from {} to {}".format(*map(format_number, self.range)) if self.range else "")


Axes = Mapping[str, Axis]

BUILT_IN_AXES: Axes = {
    "contact_height": Axis(
        question="Did the robot grasp the object low or high?",
        values={"low": "grasp low", "high": "grasp high"},
    ),
    "release_height": Axis(
        question="Did the robot release the object low or high?",
        values={"low": "release low", "high": "release high"},
    ),
    "clearance": Axis(
        question="Did the robot pass near or far from the obstacle?",
        values={"near": "pass near the obstacle", "far": "keep far from the obstacle"},
    ),
    "clearance_cm": Axis(
        question="How far from the obstacle did the robot pass?",
        phrase="keep {} cm from the obstacle",
    ),
    "orientation": Axis(
        question="Did the robot grasp the object from the side or the top?",
        values={"side": "grasp from the side", "top": "grasp from the top"},
    ),
    "placement": Axis(
        question="Did the robot place the object at the center or in a corner?",
        values={"center": "place at the center", "corner": "place in a corner"},
    ),
    "strike": Axis(
        question="Did the robot play a direct shot or a bank shot?",
        values={"direct": "play a direct shot", "bank_shot": "play a bank shot"},
    ),
}


@dataclass(frozen=True)
class Dial:
    """A number that is asked for."""

    phrase: str  # with {} for it
    value: str
    setting: float  # -1 to 1 over the axis's scale


@dataclass(frozen=True)
class Prompt:
    """What the policy is told: the task, a phrase for each named value asked for, and a dial for each number."""

    instruction: str
    phrases: tuple[str, ...] = ()
    dials: tuple[Dial, ...] = ()

    @classmethod
    def of(cls, instruction: str, preference: Preference, axes: Axes) -> "Prompt":
        asked = [(axis, preference[name]) for name, axis in axes.items() if name in preference]
        phrases = (axis.values[value] for axis, value in asked if not axis.numeric)
        last = len(_LEVELS) - 1
        dials = (Dial(axis.phrase, value, 2 * axis.place(value) / last - 1) for axis, value in asked if axis.phrase)
        return cls(instruction, tuple(phrases), tuple(dials))

    @property
    def sentences(self) -> tuple[str, ...]:
        """All but the dials."""
        return (self.instruction, *(f"Preference: {phrase}." for phrase in self.phrases))


def format_number(number: float) -> str:
    return f"{number + 0.0:.10g}"


def parse_number(text: str) -> str | None:
    """A numeric value as it is kept, so that 12.0 is 12. None for any other text."""
    return format_number(float(text)) if _NUMBER.fullmatch(text) else None


def canonical(word: str) -> str:
    """The form in which axis names and values are compared: `Bank shot` is `bank_shot`."""
    return "_".join(word.casefold().replace("-", " ").split())


def describe(axes: Axes) -> str:
    return "; ".join(f"{name}: {axis.describe()}" for name, axis in axes.items()) or "no preferences"


def require_axes(axes: Axes) -> None:
    if not axes:
        raise UserError(
            "an imported checkpoint knows no preferences, and can neither follow nor recognise one. Teach it some "
            "first: `spt train DATASET... --backbone CHECKPOINT --out DIR`, with labelled demonstrations."
        )


def format_preference(preference: Preference) -> str:
    return ",".join(f"{axis}={value}" for axis, value in preference.items())


def parse_preference(text: str, axes: Axes, owner: str = "This checkpoint") -> dict[str, str]:
    """Read `axis=value` or bare values, joined by commas. An empty text asks for nothing."""
    preference: dict[str, str] = {}
    for term in filter(None, map(str.strip, text.split(","))):
        asked_axis, _, asked = map(str.strip, term.rpartition("="))
        named = {name: axis for name, axis in axes.items() if canonical(asked_axis) in ("", canonical(name))}
        matches = [(name, v) for name, axis in named.items() for v in axis.values if canonical(v) == canonical(asked)]
        # A number needs its axis, or the 5 of "12,5" would be taken for one.
        if asked_axis and (number := parse_number(asked)):
            matches += [(name, number) for name, axis in named.items() if axis.numeric]
        if not matches:
            require_axes(axes)
            raise UserError(f'unknown preference "{term}". {owner} knows {describe(axes)}.')
        if len(matches) > 1:
            raise UserError(f'"{term}" is ambiguous. Say {" or ".join(f"{n}={v}" for n, v in matches)}.')
        name, value = matches[0]
        if not axes[name].allows(value):
            raise UserError(f"{name}={value} is outside what was demonstrated. Ask for {axes[name].describe()}.")
        if preference.setdefault(name, value) != value:
            raise UserError(f"{name} can't be both {preference[name]} and {value}. Ask for one of them.")
    return preference
