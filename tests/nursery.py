"""Real `spt` processes that start at once, as forks of one that has done the slow imports."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Ended:
    codes: list
    stdout: list
    stderr: list


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def nursery(folder):
    def start(*arguments, processes=1, machines=1, each=lambda rank: {}, **for_all):
        """Options: `float32`; `env`; `more` arguments; and a `mishap`, which is a step and a signal."""
        shared = {"WORLD_SIZE": processes, "LOCAL_WORLD_SIZE": processes // machines, "GLOO_SOCKET_IFNAME": "lo"}
        shared |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
        orders = []
        for rank in range(processes):
            order = for_all | each(rank) | {"arguments": arguments, "log": folder / str(rank)}
            place = {"RANK": rank, "LOCAL_RANK": rank % (processes // machines)}
            orders.append(order | {"env": shared | place | order.get("env", {})})
        print(json.dumps(orders, default=str), file=parent.stdin, flush=True)
        codes = json.loads(parent.stdout.readline())
        return Ended(codes, *([(folder / f"{rank}.{fd}").read_text() for rank in range(processes)] for fd in (1, 2)))

    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__], env=env, **pipes) as parent:
        yield start


def _obey(order):
    signal.alarm(300)  # a hang fails its test
    os.environ |= {name: str(value) for name, value in order["env"].items()}
    for descriptor in (1, 2):
        os.dup2(os.open(Path(f"{order['log']}.{descriptor}"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    if order.get("float32"):
        torch.cpu._is_avx512_bf16_supported = lambda: False
    (when, number), step = order.get("mishap", (None, 0)), loop.Trainer.step

    def risky_step(trainer, count, pieces):
        if count == when:
            os.kill(os.getpid(), number) if number else torch.empty(2**60, dtype=torch.uint8)
        return step(trainer, count, pieces)

    loop.Trainer.step, loop._SAVE_EVERY_S = risky_step, order.get("save_every_s", 1000)
    loop._SAVING_SHARE, team._GRACE_S = float("inf"), 0.3
    sys.argv = ["spt", *map(str, order["arguments"] + order.get("more", []))]
    try:
        cli.main()
    except SystemExit as end:
        sys.stdout.flush()
        os._exit(end.code)  # tearing the imports down takes a second


if __name__ == "__main__":
    import gc

    import torch
    import torch._dynamo
    import torch.utils.tensorboard
    from transformers import Idefics3Model, LlamaModel, Qwen3VLModel  # noqa: F401

    import spt.model.vlm.hub  # noqa: F401
    from spt_app import cli
    from spt_training import adapter, loop, stage_a, stage_b, team  # noqa: F401

    gc.freeze()
    for line in sys.stdin:
        children = [os.fork() or _obey(order) for order in json.loads(line)]
        print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]), flush=True)
