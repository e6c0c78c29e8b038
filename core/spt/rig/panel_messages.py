"""What passes, as lines of JSON, between the console and the process that drives a rig or watches a ROS graph."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

State = Literal[
    "off", "starting", "waiting", "ready", "homing", "at_home", "playing", "braking", "judging", "saving", "faulted"
]
Point = tuple[float, float, float]  # of the tool, in metres in `base_link`


class Request(BaseModel):
    """`look` is a page's sign of life, and `leave` says that it has gone. `end` is a stop that is no alarm."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    do: Literal["look", "leave", "prefer", "home", "start", "end", "stop", "reset", "answer", "connect", "disconnect"]
    page: str = Field(default="", max_length=64)
    seen_s: float = 0.0  # the stamp of the newest view that the page has shown
    pictures: bool = False  # whether it shows them
    preference: str = Field(default="", max_length=1000)
    word: str = Field(default="", max_length=100)  # as typed, to confirm a physical arm's motion
    question: str = Field(default="", max_length=2000)
    answer: bool | None = None


class Choice(BaseModel):
    axis: str
    values: list[str]  # none for a number
    hint: str = ""  # which numbers


class Picture(BaseModel):
    camera: str
    jpeg: str = ""  # base64
    problem: str = ""


class Result(BaseModel):
    number: int
    preference: str
    duration_s: float
    success: bool | None = None
    followed: bool | None = None
    note: str = ""


class View(BaseModel):
    stamp_s: float = 0.0
    state: State = "off"
    detail: str = ""  # what it waits for, or the fault
    notice: str = ""  # why the last request was refused, or the last motion stopped
    question: str = ""
    physical: bool = False
    owner: str = ""  # the page whose motion is under way
    instruction: str = ""
    choices: list[Choice] = []
    preference: str = ""  # of the next episode
    playing: str = ""  # that of the running one
    elapsed_s: float = 0.0
    delay_s: float | None = None
    delay_limit_s: float | None = None
    force_n: float | None = None
    force_limit_n: float | None = None
    speed: float | None = None
    workspace_m: tuple[Point, Point] | None = None  # two corners
    planned_m: list[Point] = []
    travelled_m: list[Point] = []
    pictures: list[Picture] = []
    results: list[Result] = []
    recorded: int | None = None  # how many rollouts are on disk
