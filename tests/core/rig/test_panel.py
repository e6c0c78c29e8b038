import random
import socket

import pytest

from scripted_rig import wait_for
from spt.rig.panel import PAGE_LEFT, PAGE_SILENT, SERVER_ENDED, STOPPED, Panel, Wire
from spt.rig.panel_messages import Request


class Bench:
    """A panel with a clock that the test turns, and a driver that counts."""

    def __init__(self, physical=False, state="ready"):
        self.now_s, self.brakes = 100.0, 0
        self.panel = Panel(1.0, lambda: self.now_s)
        self.panel.driver, self.panel.view.physical, self.panel.view.state = self, physical, state

    def brake(self):
        self.brakes += 1

    def obey(self, request):
        pass

    def show(self, view, pictures):
        pass

    def ask(self, do, page="a", age_s=0.0, **fields):
        self.panel.take(Request(do=do, page=page, seen_s=self.now_s - age_s, **fields))

    def wait(self, seconds):
        self.now_s += seconds
        self.panel.check()


@pytest.mark.parametrize(
    ("state", "do", "word", "moves"),
    [
        ("ready", "home", " Home ", True),
        ("ready", "home", "", False),
        ("ready", "start", "start", False),
        ("at_home", "start", "home", False),
        ("at_home", "start", "start", True),
        ("faulted", "home", "home", False),
    ],
)
def test_a_physical_arm_moves_only_for_its_word_and_starts_only_from_home(state, do, word, moves):
    bench = Bench(physical=True, state=state)
    bench.ask(do, word=word)
    assert (bool(bench.panel.motion), bool(bench.panel.view.notice)) == (moves, not moves)


@pytest.mark.parametrize(
    ("blow", "cause"),
    [
        (lambda bench: bench.ask("stop", "b"), STOPPED),
        (lambda bench: bench.ask("leave"), PAGE_LEFT),
        (lambda bench: bench.panel.close(), SERVER_ENDED),
        (lambda bench: (bench.wait(0.6), bench.ask("look", "b"), bench.wait(0.6)), PAGE_SILENT),
        (lambda bench: (bench.wait(0.6), bench.ask("look", age_s=0.6), bench.wait(0.6)), PAGE_SILENT),
        (lambda bench: (bench.ask("look", age_s=-1e9), bench.wait(1.1)), PAGE_SILENT),
    ],
)
def test_a_motion_lasts_only_while_its_own_page_shows_fresh_views(blow, cause):
    bench = Bench()
    bench.ask("start")
    for _ in range(5):
        bench.wait(0.9)
        bench.ask("look")
    bench.ask("leave", "b")
    assert bench.brakes == 0
    blow(bench)
    assert (bench.brakes, bench.panel.motion.stopped) == (1, cause)


def test_a_motion_stops_when_the_server_neither_reads_nor_writes():
    bench, (frozen, theirs) = Bench(), socket.socketpair()
    bench.panel.view.detail = "More than a socket holds. " * 50_000
    bench.ask("start")
    wire = Wire(bench.panel, theirs.detach())
    with frozen:
        frozen.recv(1)
        bench.now_s += 1.1
        wait_for(lambda: bench.brakes)
    wire.close()
    assert bench.panel.motion.stopped == PAGE_SILENT


def test_a_watcher_that_goes_away_stops_nothing():
    bench = Bench(state="playing")
    bench.ask("leave")
    bench.wait(60)
    bench.panel.close()
    assert bench.brakes == 0


def test_no_motion_is_older_than_a_stop_or_outlives_its_page():
    chance, bench, stopped_s, begun = random.Random(0), Bench(), 0.0, 0
    for _ in range(3000):
        do, before = chance.choice(["look", "look", "start", "stop", "leave", "finish"]), bench.panel.motion
        if do == "finish":
            bench.panel.finish("ready")
        else:
            bench.ask(do, chance.choice("ab"), chance.choice([0, 0.3, 1.5]))
        stopped_s = bench.now_s if do == "stop" else stopped_s
        begun += bool(bench.panel.motion and not before)
        bench.wait(chance.uniform(0.01, 0.4))
        if (motion := bench.panel.motion) and not motion.stopped:
            assert motion.request.seen_s > stopped_s and bench.now_s - motion.seen_s <= 1
    assert begun > 100
