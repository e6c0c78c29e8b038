import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 60_000  # only a failing test waits this long


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a page. It must raise no error, break no rule of the CSP, and ask nothing of another address."""
    context, faults = browser.new_context(viewport={"width": 1024, "height": 700}), []

    def visit(url, name, prepare=lambda page: None):
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.removeprefix("blob:").startswith(url) or faults.append(request))
        prepare(page)
        page.goto(f"{url}/#{name}")
        return page

    yield visit
    context.close()
    assert not faults
