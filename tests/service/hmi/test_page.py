"""The page in Chromium, on stored rolls."""

import io
import re
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.service.hmi.browser import SMALL_TARGETS
from tests.service.stored_rolls import Mill, blind_area, defect, scattered, serving


def test_reviews_change_the_grade_and_are_logged_and_exported(page, tmp_path):
    mill, markup = Mill(tmp_path), "<img src=x onerror=alert(1)>"
    mill.add_roll([defect(500), defect(1500, width_mm=300), defect(2500)], 10e3, name=markup, pictures=3)
    with serving(mill) as url:
        page.goto(f"{url}/rolls")
        page.get_by_role("link", name=markup).tap()
        expect(page.locator("#grade")).to_contain_text("6 points")
        page.tap("#defect-1")
        page.get_by_label("Another class").fill("Good")
        page.get_by_role("button", name="Relabel").tap()
        expect(page.locator("#refusal")).to_contain_text("Reject the defect instead")
        page.get_by_role("button", name="OK").tap()
        assert page.evaluate(SMALL_TARGETS) == []
        page.locator("#defect").get_by_role("button", name="hole").tap()
        expect(page.locator("#grade .badge")).to_have_text("fail")
        expect(page.locator("#analysis")).to_contain_text("Cut plan")

        page.tap(".mark[data-defect='2'] circle")
        page.get_by_role("button", name="Reject").tap()
        expect(page.locator("#grade .badge")).to_have_text("pass")
        expect(page.locator(".map .mark")).to_have_count(2)
        expect(page.locator("#logs")).to_contain_text("spot relabelled as hole")
        for name, number in (("To review", 3), ("Rejected", 2)):
            page.get_by_role("link", name=name).tap()
            expect(page.locator(".card")).to_have_count(1)
            expect(page.locator(f"#defect-{number} img")).to_have_js_property("naturalWidth", 128)
        page.go_back()
        expect(page.locator("#defect-3")).to_be_visible()

        names = zipfile.ZipFile(io.BytesIO(page.request.get(f"{url}/labelled.zip").body())).namelist()
        assert names == ["hole/roll-1-defect-1.png", "good/roll-1-defect-2.png"]
        page.get_by_role("link", name="Report").tap()
        expect(page.locator("h1")).to_have_text(f"Roll {markup}")
        assert page.pdf().startswith(b"%PDF")


def test_a_crowded_roll_makes_a_small_page_that_zooms_down_to_each_defect(page, tmp_path):
    mill = Mill(tmp_path)
    mill.add_roll(scattered(100_000, 5000e3), 5000e3, gaps=[(2500e3, 2500e3 + 20)], ended=False)
    with serving(mill) as url:
        page.goto(f"{url}/rolls/present")
        assert page.evaluate("document.querySelectorAll('*').length") < 1500
        expect(page.locator(".gap")).to_have_count(1)
        for _ in range(3):
            assert page.locator(".shade").count()
            heading = page.inner_text("#gallery h2")
            page.locator(".zoom").nth(9).dispatch_event("click")
            expect(page.locator("#gallery h2")).not_to_have_text(heading, use_inner_text=True)
        from_mm, to_mm = map(int, re.findall(r"_mm=(\d+)", page.url))
        found = mill.assess(1).defects
        within = found[(found["along_mm"] + found["length_mm"] >= from_mm) & (found["along_mm"] <= to_mm)]
        marked = page.eval_on_selector_all(".mark", "marks => marks.map(mark => Number(mark.dataset.defect))")
        assert marked == within["id"].tolist() != []


def test_the_page_keeps_up_fits_each_screen_and_says_when_it_is_out_of_date(page, tmp_path):
    mill = Mill(tmp_path)
    mill.add_roll([defect(100)], name="a roll with a rather long name " * 3, ended=False)
    with ExitStack() as server:
        url = server.enter_context(serving(mill))
        for path in ("/rolls/1", "/rolls", "/"):
            page.goto(url + path)
            for width, height in ((390, 800), (800, 480), (1920, 1080), (1024, 768)):
                page.set_viewport_size({"width": width, "height": height})
                assert page.evaluate("document.documentElement.scrollWidth") == width
                assert page.evaluate(SMALL_TARGETS) == []
        expect(page.locator("#status")).to_contain_text("Not inspecting")
        assert page.evaluate("document.documentElement.scrollHeight") == 768
        mill.add_defects(1, [defect(1000 * turn, 900) for turn in range(1, 9)])
        expect(page.locator(".card").first).to_have_id("defect-9")
        assert [card.get_attribute("id") for card in page.locator(".card").all()] == [
            f"defect-{number}" for number in range(9, 3, -1)
        ]
        assert page.locator(".card .crop").first.bounding_box()["height"] > 60
        expect(page.locator(".repeat")).to_contain_text("every 1000 mm")
    expect(page.get_by_text("No connection")).to_be_visible()
    expect(page.locator("#status")).to_be_hidden()


def test_a_panel_logs_in_by_its_start_address(page, tmp_path):
    (tmp_path / "password").write_text("loom")
    mill = Mill(tmp_path, http={"password_file": "password"})
    mill.add_roll([defect(100)])
    with serving(mill) as url:
        page.goto(url.replace("//", "//operator:loom@") + "/rolls/1")
        page.tap(".card")
        page.get_by_role("button", name="Confirm").tap()
        expect(page.locator("#logs")).to_contain_text("operator at 127.0.0.1")
        page.get_by_role("link", name="To review").tap()
        expect(page.locator(".card")).to_have_count(0)


@contextmanager
def another_site(folder):
    (folder / "index.html").write_text("<!doctype html><title>Another site</title>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_another_sites_page_can_neither_act_nor_frame_the_page(browser, tmp_path):
    mill = Mill(tmp_path / "line")
    mill.add_roll([defect(100)])
    send = """async (address) => {
        const body = '{"verdict": "rejected"}', headers = {"Content-Type": "application/json"};
        for (const options of [{mode: "no-cors"}, {headers}])
            await fetch(address, {method: "POST", body, ...options}).catch(() => {});
    }"""
    frame = """(src) => new Promise(
        (onload) => document.body.append(Object.assign(document.createElement("iframe"), {src, onload}))
    )"""
    with serving(mill) as url, another_site(tmp_path) as other, browser.new_page() as page:
        page.goto(other)
        page.evaluate(send, f"{url}/api/defects/1/review")
        page.evaluate(frame, url)
        assert page.frames[1].locator("main").count() == 0
        assert mill.assess(1).points == 1
        page.goto(url)
        page.evaluate(send, f"{url}/api/defects/1/review")
        assert mill.assess(1).points == 0


def test_the_map_shows_the_unseen_part_and_the_table_its_remedy(page, tmp_path):
    mill = Mill(tmp_path)
    mill.add_blind_areas(mill.add_roll(width_mm=1000), blind_area(50e3, 50e3, 500, 500))
    with serving(mill) as url:
        for path in ("/", "/rolls/1"):
            page.goto(url + path)
            expect(page.locator("#grade")).to_contain_text("75.0 %")
            expect(page.locator(".legend")).to_contain_text("not inspected")
            expect(page.locator(".blind-area")).to_have_css("fill", re.compile("hatch"))
            cloth, area = (page.locator(f".map .{name}").bounding_box() for name in ("cloth", "blind-area"))
            for corner, size in (("x", "width"), ("y", "height")):
                half = cloth[size] / 2
                assert (area[corner], area[size]) == pytest.approx((cloth[corner] + half, half), abs=3)
        expect(page.locator("#blind-areas")).to_contain_text("Check the lamp and the lens between 500 and 1000 mm.")
