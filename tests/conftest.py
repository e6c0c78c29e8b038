import contextlib
import io
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from by_hand import write_by_hand
from spt_app.cli import main
from spt_sim.virtual.robot import VirtualRobot
from toy import AXES_YAML, write_toy

settings.register_profile("untimed", deadline=None, derandomize=True)
settings.load_profile("untimed")

REAL_TIME = (
    *("ros/", "core/rig/", "core/hardware/", "core/remote/", "sim/virtual/", "app/console/", "app/server/"),
    *("app/test_bench.py", "app/test_bench_server.py", "app/test_guide.py", "app/test_record.py", "app/test_run.py"),
    "app/test_doctor.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.relative_to(Path(__file__).parent).as_posix().startswith(REAL_TIME):
            item.add_marker("real_time")


@dataclass
class Ended:
    code: int
    stdout: str
    stderr: str


class CommandLine:
    """`spt` in this process, which saves importing torch for every call."""

    def __call__(self, *arguments):
        stdout, stderr = io.StringIO(), io.StringIO()
        with (
            mock.patch.object(sys, "argv", ["spt", *map(str, arguments)]),
            contextlib.redirect_stdout(stdout),
            contextlib.redirect_stderr(stderr),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        return Ended(ended.value.code, stdout.getvalue(), stderr.getvalue())

    def json(self, *arguments):
        ended = self(*arguments, "--json")
        assert ended.code == 0, ended.stderr
        return json.loads(ended.stdout)

    def refusal(self, *arguments):
        ended = self(*arguments)
        assert (ended.code, ended.stdout) == (2, "")
        return ended.stderr


@pytest.fixture(scope="session", autouse=True)
def own_picture_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPT_PICTURE_CACHE", str(tmp_path_factory.mktemp("pictures")))
        patch.delenv("SPT_PICTURE_CACHE_GB", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def nano_even_with_a_gpu():
    with mock.patch.dict("os.environ", SPT_BACKBONE="nano"):
        yield


@pytest.fixture(scope="session")
def cli():
    return CommandLine()


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the sample recordings are not beside this checkout")
    return folder


@dataclass
class Toy:
    axes: Path
    source: Path
    target: Path
    checkpoint: Path


@pytest.fixture(scope="session")
def toy(tmp_path_factory, cli):
    """A labelled source, an unlabelled target of another pace, and Stage A's checkpoint."""
    folder = tmp_path_factory.mktemp("toy")
    (folder / "axes.yaml").write_text(AXES_YAML)
    source = write_toy(folder / "source", 20)
    target = write_toy(folder / "target", 10, seed=1, labels=False, frames=33)
    cli.json("train", source, "--axes", folder / "axes.yaml", "--steps", 120, "--out", folder / "a")
    return Toy(folder / "axes.yaml", source, target, folder / "a")


@pytest.fixture(scope="session")
def small_vlms(tmp_path_factory):
    from small_vlm import write_small_vlm

    return {kind: write_small_vlm(tmp_path_factory.mktemp(kind), kind) for kind in ("qwen3_vl", "idefics3")}


@pytest.fixture(scope="session")
def handheld(tmp_path_factory, cli):
    """A barely trained checkpoint of hand-held poses."""
    folder = tmp_path_factory.mktemp("handheld")
    cli.json("train", write_by_hand(folder / "data"), "--steps", 2, "--out", folder / "a")
    return folder / "a"


@pytest.fixture
def robot():
    with VirtualRobot() as robot:
        yield robot


@pytest.fixture
def until():
    """Polls a condition, for far longer than even a loaded machine needs."""

    def until(condition, each=lambda: None):
        deadline_s = time.monotonic() + 10
        while not condition():
            assert time.monotonic() < deadline_s, "the condition never came true"
            each()
            time.sleep(0.004)

    return until
