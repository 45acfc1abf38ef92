"""The login, other sites, and bad requests, against the real server."""

import httpx
import pytest

from flawline.errors import LineError
from flawline.hmi.app import build_app
from tests.service.stored_rolls import Mill, defect, serving

REVIEW, REJECT = "/api/defects/1/review", {"verdict": "rejected"}
PASSWORD = "Größe: 12"


@pytest.fixture(scope="module")
def mill(tmp_path_factory):
    mill = Mill(tmp_path_factory.mktemp("open"))
    mill.add_roll([defect(100)], pictures=1)
    with serving(mill) as url, httpx.Client(base_url=url, timeout=30, trust_env=False) as mill.client:
        yield mill
    assert mill.assess(1).points == 1, "a refused request changed the roll"


def test_with_a_password_all_but_monitoring_needs_the_login(tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\r\n", "utf-8-sig")
    mill = Mill(tmp_path, http={"listen": "0.0.0.0:9108", "password_file": "password"})
    mill.add_roll([defect(100)], pictures=1)
    paths = [
        "/",
        "/rolls",
        "/rolls/1",
        "/rolls/1/report.csv",
        "/defects/1.png",
        "/api/rolls",
        "/static/page.js",
        "/parts/defects/1",
    ]
    with serving(mill) as url, httpx.Client(base_url=url, headers={"Host": "line:9108"}, trust_env=False) as client:
        for login in (None, ("operator", "wrong"), ("root", PASSWORD), ("operator", "")):
            assert {client.get(path, auth=login).status_code for path in [*paths, "/metrics/", "/none"]} == {401}
            assert client.post(REVIEW, json=REJECT, auth=login).status_code == 401
        assert [client.get(path).status_code for path in ("/metrics", "/healthz")] == [200, 503]
        client.auth = ("operator", PASSWORD)
        assert {client.get(path).status_code for path in paths} == {200}
        assert client.post(REVIEW, json=REJECT).status_code == 204
        assert client.get("/rolls/1/report.json").json()["reviews"][0]["reviewer"] == "operator at 127.0.0.1"


@pytest.mark.parametrize("content", [None, b"", b"\n", b"one\ntwo", "ä".encode("utf-16")])
def test_the_page_does_not_open_without_a_usable_password(tmp_path, content):
    if content is not None:
        (tmp_path / "password").write_bytes(content)
    mill = Mill(tmp_path, http={"password_file": "password"})
    with pytest.raises(LineError, match=r"http\.password_file"):
        build_app(mill.config, mill.path)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"}, 403),
        ({"Host": "other.test", "Origin": "http://other.test", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_what_another_site_can_send_is_refused(mill, headers, status):
    assert mill.client.post(REVIEW, json=REJECT, headers=headers).status_code == status


def test_links_from_elsewhere_and_all_names_of_loopback_are_let_in(mill):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    for headers in (link, {"Host": "localhost:9108"}, {"Host": "[::1]:9108"}, {"Host": "LOCALHOST"}):
        assert mill.client.get("/rolls/present", headers=headers, follow_redirects=True).url.path == "/rolls/1"


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/rolls/7", 404),
        ("/rolls/1/report.pdf", 404),
        ("/defects/7.png", 404),
        ("/parts/defects/7", 404),
        ("/labelled.zip", 400),
        (f"/rolls/{10**30}", 422),
        (f"/rolls?before={10**30}", 422),
        ("/rolls/1?from_mm=nan", 422),
        ("/rolls/1?review=x", 422),
        ("/rolls/1?from_mm=1e12&to_mm=0.001&page=1000000&label='", 200),
        ("/rolls/1?from_mm=1e12", 200),
        ("/rolls?search=%00'%25", 200),
    ],
)
def test_an_odd_address_gets_a_plain_answer(mill, path, status):
    assert mill.client.get(path).status_code == status


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        (REVIEW, b"{", 422),
        (REVIEW, b"[" * 4000, 422),
        (REVIEW, b'{"verdict": "burnt"}', 422),
        (REVIEW, b'{"verdict": "relabelled", "label": "\\ud800"}', 422),
        (REVIEW, b" " * 5000, 413),
        ("/api/defects/7/review", b'{"verdict": "rejected"}', 404),
        ("/api/teach", b'{"name": "a", "metres": NaN}', 422),
        ("/api/teach", b'{"name": " "}', 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_refused(mill, path, body, status):
    assert mill.client.post(path, content=body, headers={"Content-Type": "application/json"}).status_code == status
