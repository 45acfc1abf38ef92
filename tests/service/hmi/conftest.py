import pytest

from tests.service.hmi.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A touch panel. The test fails if a script does, or if the page breaks its own security policy."""
    with browser.new_context(viewport={"width": 1024, "height": 768}, has_touch=True) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", errors.append)
        page.on("console", lambda message: "violates" in message.text and errors.append(message.text))
        page.on("response", lambda response: response.status == 500 and errors.append(response.url))
        yield page
    assert not errors
