"""Headless Chromium that reaches nothing but the page under test."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.needs import need_program

SMALL_TARGETS = """[...document.querySelectorAll("button, .button, nav a, input:not([type=hidden])")]
    .filter(target => target.checkVisibility() && Math.min(target.offsetWidth, target.offsetHeight) < 44)
    .map(target => target.outerHTML)"""


@contextmanager
def chromium():
    path = need_program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=path, args=flags)
