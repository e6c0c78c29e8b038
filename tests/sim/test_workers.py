import multiprocessing
import os
import time

import pytest

from spt_sim.workers import run_all


def test_results_come_in_the_order_of_the_jobs():
    assert list(run_all(abs, range(0, -20, -1), "Counting")) == list(range(20))


def test_a_worker_that_has_room_only_alone_gets_every_core():
    threads = set(run_all(os.getenv, ["OMP_NUM_THREADS"] * 4, "Asking", most=1))
    assert threads == {str(len(os.sched_getaffinity(0)))}


def test_failure_ends_the_jobs_that_are_still_running():
    before = set(multiprocessing.active_children())
    with pytest.raises(ValueError, match="negative"):
        list(run_all(time.sleep, [-1, 3600], "Sleeping"))
    assert set(multiprocessing.active_children()) <= before
