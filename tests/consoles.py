"""A console on a loopback port of its own, a browser's page on it, and a stand-in for one."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np

from spt.data.rollouts import ROLLOUTS_FILE, rollout_row
from spt.data.sheet_row import new_sheet
from spt.data.writer import Layout, pack_episode, write_dataset
from spt_app.console.console import Console, Options
from spt_app.server.access import Access
from spt_app.server.app import create_app
from spt_app.server.listener import Listener

HTML = "<img src=x onerror=\"document.title='run'\"><b>Push</b> &amp; </script>"


def write_rollouts(folder, commands, instructions=None):
    """`commands` are what each episode was asked; with None for them, these are demonstrations."""
    layout = Layout(10, ("x", "y", "z"), ("x", "y", "z"), "toy", simulated=False, task=None)

    def episode(index):
        path = np.column_stack([np.linspace(0, 1, 9), index * np.sin(np.linspace(0, 3, 9)), np.ones(9)])
        pictures = np.full((8, 15, 21, 3), 40 + 30 * index, np.uint8)
        return pack_episode(
            layout, instructions[index] if instructions else HTML, path[:-1], path[1:], {"top": pictures}
        )

    rows = [rollout_row({"preference": each, "success": False, "failure": HTML}) for each in commands]
    write_dataset(
        folder, layout, map(episode, range(len(commands))), {ROLLOUTS_FILE: new_sheet(rows)} if commands[0] else {}
    )
    return folder


@contextmanager
def console_at(policy=None, port=0, key=None, **options):
    with (
        closing(Console(Options(**options), policy)) as console,
        Listener("127.0.0.1", port).running(create_app(None, Access(key=key), [console.router])) as url,
    ):
        yield url, console


@contextmanager
def spt_serve(*arguments, before=""):
    """In a process of its own, which runs the code `before` first."""
    source = f"{before}\nfrom spt_app.cli import main; main()"
    words = [sys.executable, "-c", source, "serve", "--port", "0", "--json", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"], process
        finally:
            process.kill()


def call(url, path, body=None, method=None):
    """The status, and the JSON or the bytes."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        connection.request(
            method or ("POST" if text else "GET"), f"/console/api{path}", text, {"content-type": "application/json"}
        )
        response = connection.getresponse()
        content = response.read()
        return response.status, json.loads(content) if "json" in response.getheader("content-type", "") else content


class Tab:
    """Speaks as the Run page does, on a WebSocket."""

    def __init__(self, socket):
        self.view, self._socket = {}, socket

    def ask(self, do, **fields):
        self._socket.send(json.dumps({"do": do, "seen_s": self.view["stamp_s"], **fields}))

    def look(self):
        self.view = json.loads(self._socket.recv(30))
        self.ask("look", pictures=True)
        return self.view
