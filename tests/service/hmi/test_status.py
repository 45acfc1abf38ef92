from itertools import product
from types import SimpleNamespace

from playwright.sync_api import expect

from flawline.hmi.status import banner
from flawline_drivers.plc.base import Fault
from tests.service.running import RunningLine


def test_the_banner_is_green_only_when_all_is_well_and_always_names_the_fault():
    assert banner(None).tone == "blind"
    for fault, stop_reason, warning, speed_mm_s in product(Fault, ("", "a hole"), (False, True), (0, 100)):
        ok, text = fault == Fault.NONE or fault >= Fault.STORE, "the cause" if fault > Fault.STARTING else ""
        shown = banner(
            SimpleNamespace(
                inspection_ok=ok,
                fault=fault,
                fault_text=text,
                stop_reason=stop_reason,
                warning=warning or bool(text),
                cameras={"main": SimpleNamespace(speed_mm_s=speed_mm_s)},
            )
        )
        assert (shown.tone == "good") == (not (fault or stop_reason or warning) and speed_mm_s > 0)
        assert (shown.tone == "stop") == bool(stop_reason)
        assert text in shown.text
        assert stop_reason in shown.text


def test_acknowledging_a_warning_leaves_a_stop_that_the_page_has_not_shown(page, tmp_path):
    line = RunningLine(tmp_path, {"line_rate_hz": 1500, "defects_per_m": 10}, rules=[{"action": "warn"}])
    with line:
        line.wait_for(lambda now: now.inspection_ok and now.warning)
        warning = page.request.get(f"{line.url}/parts/status").text()
        page.route("**/parts/status", lambda route: route.fulfill(body=warning))
        page.goto(line.url)
        expect(page.locator("#status strong")).to_have_text("Warning")
        line.tables["rules"] = [{"action": "stop"}]
        line.save()
        stop = line.wait_for(lambda now: now.stop_reason)
        with page.expect_response("**/api/acknowledge") as acknowledged:
            page.get_by_role("button", name="Acknowledge").tap()
        assert acknowledged.value.ok
        assert line.wait_for(lambda _: True).stop_reason.startswith(stop.stop_reason.partition(";")[0])
        page.unroute_all()
        expect(page.locator("#status strong")).to_have_text("Stop")
