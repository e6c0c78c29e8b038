"""A server in this process, on a loopback port of its own, with a policy that a test can hold up."""

import copy
import threading
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection

import numpy as np
from websockets.sync.client import connect

from spt.control.kinematics import HOME_RAD
from spt.model.policy import Policy
from spt.remote import wire
from spt_app.server.access import Access
from spt_app.server.app import create_app
from spt_app.server.listener import Listener

KEY = "open-sesame-0123"
STATE = np.append(HOME_RAD, 1.0)
_PICTURES = np.random.default_rng(0).integers(0, 255, (2, 48, 80, 3), np.uint8)
IMAGES = dict(zip(("head", "wrist"), _PICTURES, strict=True))
REQUEST = {"images": IMAGES, "state": STATE}


@cache
def loaded(checkpoint="push_bowl"):
    return Policy.load(checkpoint)


class Served:
    def __init__(self, checkpoint, port, tls):
        self.listener = Listener("127.0.0.1", port, *tls)
        self.port, self.url = self.listener.port, self.listener.url.replace("http", "ws")
        self.batches, self.open = [], threading.Event()
        self.open.set()
        self.policy = copy.copy(loaded(checkpoint))

        def plan_all(requests):
            self.batches.append(requests)
            self.open.wait(20)
            return loaded(checkpoint).plan_all(requests)

        self.policy.plan_all = plan_all

    @contextmanager
    def socket(self, **options):
        with connect(self.url, proxy=None, compression=None, close_timeout=1, **options) as socket:
            socket.recv(10)
            yield socket

    def fetch(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=10)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def metric(self, name):
        lines = self.fetch("/metrics").text.splitlines()
        return next(float(line.split()[-1]) for line in lines if line.startswith(f"{name} "))


@contextmanager
def serving(checkpoint="push_bowl", key=None, port=0, routers=(), tls=()):
    served = Served(checkpoint, port, tls)
    with served.listener.running(create_app(served.policy, Access(key=key), routers)):
        try:
            yield served
        finally:
            served.open.set()


def tell(socket, **fields):
    socket.send(wire.pack(REQUEST | fields))


def hear(socket):
    reply = socket.recv(10)
    return reply if isinstance(reply, str) else wire.unpack(reply)


def ask(socket, **fields):
    tell(socket, **fields)
    return hear(socket)
