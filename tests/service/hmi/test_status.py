from itertools import product
from types import SimpleNamespace

from flawline.hmi.status import banner
from flawline_drivers.plc.base import Fault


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
