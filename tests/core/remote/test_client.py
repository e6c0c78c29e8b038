import logging
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from robotwin_checkout import CHECKPOINT
from scripted_rig import Script, rig_of, running, wait_for
from serving import IMAGES, KEY, STATE, loaded, serving
from spt import Policy, UserError
from spt.control.chunk import Observation
from spt.control.scheduler import Scheduler
from spt.control.trips import Jump, PolicyLate
from spt.remote import client, wire
from spt.remote.client import ServerLost
from spt.robotwin.embodiment import CAMERAS
from spt.robotwin.models import Model
from spt_app.server.metadata import Metadata


@pytest.fixture(scope="module")
def server():
    with serving(key=KEY) as server:
        yield server


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("SPT_API_KEY", KEY)


@contextmanager
def impostor(edit=lambda reply: reply, greeting=None):
    """It says that it has the bundled checkpoint, and its plain answer holds the arm where it is."""

    def converse(socket):
        socket.send(wire.pack(greeting or Metadata.of(loaded()).model_dump(mode="json")))
        with suppress(ConnectionClosed):
            for message in socket:
                request = wire.unpack(message)
                reply = {"id": request["id"], "server_timing": {"queue_ms": 0, "infer_ms": 0}}
                if reply := edit(
                    reply | {"actions": np.tile(request["state"], (16, 1)), "settled": np.ones((16, 7), bool)}
                ):
                    socket.send(wire.pack(reply) if isinstance(reply, dict) else reply)

    with serve(converse, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


def test_an_episode_through_a_server_is_the_episode_without_one(server):
    remote, local = (Scheduler(each, each.prompt("near"), 0.25) for each in (Policy.load(server.url), loaded()))
    for step in range(3):
        seen = Observation(5 + 0.3 * step, IMAGES, STATE + 0.01 * step)
        ours, theirs = remote.next_chunk(seen), local.next_chunk(seen)
        np.testing.assert_array_equal(ours.targets, theirs.targets)
        assert (ours.stamp_s, ours.period_s, ours.names) == (theirs.stamp_s, theirs.period_s, theirs.names)


def test_a_robot_with_a_url_loads_no_torch_and_no_server_library_and_asks_no_proxy(server, monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    with impostor() as trap:
        for name in ("ws_proxy", "http_proxy", "https_proxy"):
            monkeypatch.setenv(name, trap.replace("ws", "http"))
        code = (
            "import sys, spt, spt.robotwin.models, spt_app.robot.job\n"
            f"assert spt.Policy.beside_arm({server.url!r}).source.network_s() > 0\n"
            "assert not {'torch', 'fastapi'} & sys.modules.keys()"
        )
        subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


@pytest.mark.parametrize(
    ("url", "key", "cause"),
    [
        ("{url}", f"not-{KEY}", "401: that is not the key"),
        (f"ws://me:{KEY}@127.0.0.1:{{port}}", KEY, "Set SPT_API_KEY"),
        (f"{{url}}?key={KEY}", KEY, "Set SPT_API_KEY"),
        ("{url}#0123", KEY, "another checkpoint"),
        ("127.0.0.1:{port}", KEY, "Write it as in ws://"),
        ("ws://127.0.0.1:99999", KEY, "not a server's URL"),
    ],
)
def test_a_mistake_is_named_and_the_key_is_never_repeated(server, caplog, url, key, cause):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(UserError, match=cause) as refusal:
        Policy.load(url.format(url=server.url, port=server.port), api_key=key)
    assert KEY not in str(refusal.value) + caplog.text


def test_a_restart_is_survived_only_with_the_same_checkpoint():
    with serving() as first:
        policy = Policy.load(first.url)
    with pytest.raises(ServerLost):
        policy.act(IMAGES, STATE)
    with serving("billiards", port=first.port) as other, pytest.raises(ServerLost, match="another checkpoint"):
        policy.act(IMAGES, STATE)
    with serving(port=first.port):
        np.testing.assert_array_equal(policy.act(IMAGES, STATE), loaded().act(IMAGES, STATE))
    assert not other.batches


NONSENSE = {
    "not finite": lambda reply: reply | {"actions": reply["actions"] * np.nan},
    "no actions": lambda reply: reply | {"actions": reply["actions"][:, :6]},
    "no settled": lambda reply: reply | {"settled": None},
    "another request": lambda reply: reply | {"id": reply["id"] - 1},
    "not whole msgpack": lambda reply: wire.pack(reply)[:-1],
    r"it says: \[2J\*\*\*": lambda reply: f"\x1b[2J{KEY}",
    "silent for 0.5 s": lambda reply: None,
}


def test_nonsense_never_becomes_a_chunk(monkeypatch):
    edits = []
    with impostor(lambda reply: edits[-1](reply)) as url:
        policy = Policy.load(url)
        monkeypatch.setattr(client, "PATIENCE_S", 0.5)
        for cause, edit in NONSENSE.items():
            edits.append(edit)
            with pytest.raises(ServerLost, match=cause):
                policy.act(IMAGES, STATE)


def test_a_server_of_another_kind_is_refused_and_none_can_name_a_file_here():
    with impostor(greeting={"reset_pose": [0]}) as url, pytest.raises(UserError, match="not `spt serve`"):
        Policy.load(url)
    told = Metadata.of(loaded()).model_dump(mode="json")
    told["config"]["task"] = "/home/lab/task.yaml"
    with impostor(greeting=told) as url:
        assert Policy.load(url).config.task is None


@pytest.mark.parametrize(("failure", "fault"), [("closes", ServerLost), ("hangs", PolicyLate)])
def test_a_moving_arm_stops_when_its_server_fails(robot, failure, fault):
    failed, ends_rad = threading.Event(), []

    def edit(reply):
        if failed.is_set():
            if failure == "closes":
                raise ConnectionClosed(None, None)
            return None
        reply["actions"][:, 0] += 0.03 * np.arange(1, 17)
        ends_rad.append(reply["actions"][-1, 0])
        return reply

    rig = rig_of(robot, timeouts={"policy_s": 1.0})  # as on a physical rig
    with impostor(edit) as url, running(robot, Policy.load(url), rig) as runner, pytest.raises(fault):
        runner.run_episode(Script(failed.set))
    wait_for(lambda: robot.truth().at_rest and not robot.truth().program_running)
    assert failed.is_set() and robot.truth().joints_rad[0] < ends_rad[-1] - 0.05


def test_network_time_counts_in_the_delay_and_wild_numbers_move_nothing(robot):
    wild = threading.Event()

    def edit(reply):
        time.sleep(0.06)
        return reply | {"actions": reply["actions"] + np.eye(7)[0] * wild.is_set()}

    script = Script()
    script.watch = lambda step: step.answer and wild.set()
    with impostor(edit) as url, running(robot, Policy.load(url)) as runner, pytest.raises(Jump):
        runner.run_episode(script)
    assert min(runner.episodes[0].delays_s) > 0.06
    np.testing.assert_allclose(robot.truth().joints_rad, STATE[:6], atol=1e-3)


def test_eval_takes_a_url_and_adds_the_networks_time_to_the_delay(cli, server, tmp_path, monkeypatch):
    with impostor(lambda reply: time.sleep(0.03) or reply) as url:
        assert Policy.load(url).source.network_s() > 0.03
    monkeypatch.setattr(client.Server, "network_s", lambda _: 0.031)
    options = "--preference", "far", "--episodes", 1, "--delay-ms", 70, "--record", tmp_path
    result = cli.json("eval", server.url, *options)
    assert (result["success"], result["delay_ms"], server.batches[-1][0].prior.needed) == (1, 100, 4)
    assert server.url in (sheet := (tmp_path / "rollouts.csv").read_text()) and KEY not in sheet


def test_the_robotwin_plugin_takes_a_url():
    parts = {f"{side}_{part}": np.zeros(size) for side in ("left", "right") for part, size in (("arm", 6), ("ee", 1))}
    seen = {
        "vision": {f"cam_{name}": {"color": IMAGES["head"]} for name in CAMERAS},
        "state": {f"{name}_joint_state": values for name, values in parts.items()},
    }
    with serving(CHECKPOINT) as server:
        models = [Model({"checkpoint": each, "preference": "center"}) for each in (server.url, CHECKPOINT)]
        for model in models:
            model.update_obs(seen)
        np.testing.assert_array_equal(*(model.get_action() for model in models))
