import pytest

from serving import serving


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """openpi's client and Schemathesis would use one from the environment."""
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(scope="module")
def server():
    with serving() as server:
        yield server
