import socket
import time
from dataclasses import replace

import pytest
from pydantic import ValidationError

from flawline_drivers.errors import DeviceError
from flawline_drivers.plc import check_plc, open_plc
from flawline_drivers.plc.base import Fault
from tests.drivers.plc.helpers import RUNNING, FakeAlarm, mbpoll, plc_settings, wait_for
from tests.drivers.plc.modbus.io_block import Block


@pytest.fixture
def block():
    block = Block()
    yield block
    block.close()


def test_outputs_follow_the_line_and_end_in_the_safe_state(block):
    with FakeAlarm(**block.table) as alarm:
        wait_for(lambda: block.coils() == [1, 0, 0, 0])
        wait_for(lambda: {coils[4] for coils in block.written(15, 0)} == {False, True})
        alarm.outputs = replace(RUNNING, warning=True, stop_request=True, marker=True)
        wait_for(lambda: block.coils() == [1, 1, 1, 1])
        wait_for(lambda: alarm.inputs.connected)
        time.sleep(0.1)
    assert block.coils() == [0, 1, 1, 0]


def test_a_restart_never_drops_a_latched_stop(block):
    open_plc(plc_settings(**block.table)).close()
    assert block.writes == []
    with FakeAlarm(replace(RUNNING, stop_request=True), **block.table):
        wait_for(lambda: block.writes)
    assert all(coils[2] for coils in block.written(15, 0))


def test_the_shortest_marker_pulse_reaches_the_block(block):
    with FakeAlarm(**block.table) as alarm:
        wait_for(lambda: block.writes)
        alarm.plc.exchange(replace(RUNNING, marker=True))
        alarm.plc.exchange(RUNNING)
        wait_for(lambda: any(coils[3] for coils in block.written(15, 0)))
        wait_for(lambda: block.coils() == [1, 0, 0, 0])


def test_inputs_are_read_and_a_button_that_is_already_down_is_no_press(block):
    inputs = {"acknowledge": 0, "new_roll": 1, "machine_running": 3, "article_request": 0, "speed_mm_s": 1}
    block.set_inputs(1, 0, 0, 1)
    block.set_input_registers(7, 1, 34464)
    with FakeAlarm(**block.table, inputs=inputs) as alarm:
        wait_for(lambda: alarm.inputs.machine_running and alarm.inputs.speed_mm_s == 1000)
        block.set_inputs(0, 1, 0, 0)
        wait_for(lambda: not alarm.inputs.machine_running)
        assert (alarm.acknowledged, alarm.new_rolls, alarm.articles) == (0, 1, [7])
        block.set_inputs(1, 1, 0, 1)
        wait_for(lambda: alarm.inputs.machine_running)
        alarm.settle()
        assert (alarm.acknowledged, alarm.new_rolls) == (1, 1)


def test_the_watchdog_is_fed_until_the_service_hangs(block):
    outputs = {"inspection_ok": 0, "fault": 0, "position_mm": 1}
    with FakeAlarm(**block.table, outputs=outputs, watchdog={"address": 9}) as alarm:
        wait_for(lambda: len({food[0] for food in block.written(6, 9)}) >= 3)
        assert mbpoll(block.port, "4:int", 1) == [1234567]
        alarm.hung = True
        wait_for(lambda: mbpoll(block.port, 4, 0) == [Fault.SERVICE])
        fed, refreshed = len(block.written(6, 9)), len(block.written(15, 0))
        wait_for(lambda: len(block.written(15, 0)) >= refreshed + 2)
        assert len(block.written(6, 9)) == fed
        assert block.coils(1) == [0]


def test_a_block_that_was_off_silent_or_restarted_is_set_up_again(block):
    block.power_off()
    with FakeAlarm(**block.table, on_connect=[{"address": 8, "value": 20}]) as alarm:
        with socket.create_server(("127.0.0.1", block.port)) as silent:
            silent.settimeout(30)
            with silent.accept()[0], silent.accept()[0]:
                assert not alarm.inputs.connected
        for _ in range(2):
            block.power_on()
            wait_for(lambda: block.coils() == [1, 0, 0, 0])
            assert mbpoll(block.port, 4, 8) == [20]
            block.power_off()


def test_checking_reads_the_wiring_and_writes_nothing(block):
    check_plc(plc_settings(**block.table, inputs={"new_roll": 3}, on_connect=[{"address": 8, "value": 20}]))
    with pytest.raises(DeviceError, match=r"refuses address 900; check plc\.outputs"):
        check_plc(plc_settings(**block.table, outputs={"heartbeat_bit": 900}))
    block.power_off()
    with pytest.raises(DeviceError, match="cannot be reached"):
        check_plc(plc_settings(**block.table))
    assert block.writes == []


def test_a_wrong_address_is_logged_with_its_key(block, caplog):
    with FakeAlarm(**block.table, inputs={"acknowledge": 900}) as alarm:
        wait_for(lambda: "refuses address 900; check plc.inputs" in caplog.text)
        assert not alarm.inputs.connected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"outputs": {"inspection_ok": 0}}, "keeps its last outputs"),
        ({"outputs": {"heartbeat_bit": 0, "stop": 1}}, "choose from .*stop_request"),
        ({"outputs": {"heartbeat": 1, "position_mm": 0}}, "share address 1"),
        ({"inputs": {"warning": 0}}, "choose from acknowledge"),
    ],
)
def test_wiring_that_cannot_work_is_refused(table, message):
    with pytest.raises(ValidationError, match=message):
        plc_settings(driver="modbus-client", address="127.0.0.1:502", **table)
