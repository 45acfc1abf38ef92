"""The light, an I/O block, OPC UA and MQTT under `flawline run`."""

import asyncio
import json
from contextlib import closing

import pytest
from asyncua import Client, ua

from flawline_drivers.plc.base import Fault
from tests.drivers.lighting.simulators import Gardasoft
from tests.drivers.mosquitto import Broker
from tests.drivers.plc.helpers import mbpoll, opcua_signal
from tests.drivers.plc.modbus.io_block import Block
from tests.needs import free_port
from tests.service.running import RunningLine, wait_until

CAMERA = {"line_rate_hz": 2000}
ARTICLE_REQUEST, FAULT = 63, 7


def test_the_light_follows_the_article_through_a_power_cycle_and_its_silence_is_a_fault(tmp_path):
    controller = Gardasoft(tmp_path / "port")
    segments = [{"name": "top", "channel": 1, "angle_deg": 0}, {"name": "low", "channel": 2, "angle_deg": 60}]
    light = {"driver": "gardasoft", "port": controller.port, "segments": segments, "levels": {"top": 30}}
    articles = {"twill": {"number": 1, "light": {"low": 65}}, "satin": {"number": 2, "light": {"top": 10}}}
    line = RunningLine(tmp_path, CAMERA, lights=[light], articles=articles, inspection={"article": "twill"})

    def levels():
        return controller.percent(1), controller.percent(2)

    with line:
        line.wait_ok()
        assert levels() == (30, 65)
        controller.power_cycle()
        wait_until(lambda: levels() == (30, 65))

        controller.spoil = lambda reply: b""
        assert not line.wait_for(lambda now: now.fault is Fault.LIGHT).inspection_ok
        assert mbpoll(line.plc_port, 4, FAULT) == [Fault.LIGHT]
        mbpoll(line.plc_port, 4, ARTICLE_REQUEST, write=[2])
        line.wait_for(lambda now: now.article == "satin")
        controller.power_cycle()
        controller.spoil = lambda reply: reply
        line.wait_ok()
        wait_until(lambda: levels() == (10, 0))
        line.stop()
    controller.unplug()


def test_a_remote_block_stops_the_machine_until_its_button_is_pressed_and_ends_safe(tmp_path):
    with closing(Block()) as block:
        plc = block.table | {"inputs": {"acknowledge": 0, "new_roll": 1}}
        line = RunningLine(tmp_path, CAMERA, plc=plc, rules=[{"action": "stop"}])
        with line:
            wait_until(lambda: block.coils(3) == [1, 0, 1])
            wait_until(lambda: {coils[4] for coils in block.written(15, 0)} == {False, True})
            block.power_off()
            line.wait_for(lambda now: "I/O block" in line.log)
            block.power_on()
            wait_until(lambda: block.coils(3) == [1, 0, 1] and "is back" in line.log)
            block.set_inputs(0, 1)
            first_stop = line.wait_for(lambda now: now.roll_id == 2).stop_reason.partition(";")[0]
            block.set_inputs(1, 0)
            # A later defect stops it again.
            line.wait_for(lambda now: now.stop_reason and first_stop not in now.stop_reason)
            line.stop()
        inspection_ok, _, stop_request = block.coils(3)
    assert (inspection_ok, stop_request) == (0, 1)


async def take_a_box_and_start_a_roll(url):
    async with Client(url, timeout=120) as client:
        names = ("inspection_ok", "box_sequence", "box_defect_id", "box_across_mm", "box_along_mm", "roll_number")
        nodes = [opcua_signal(client, name) for name in names]

        async def read_when(condition):
            async with asyncio.timeout(90):
                while not condition(values := dict(zip(names, await client.read_values(nodes), strict=True))):
                    await asyncio.sleep(0.05)
            return values

        box = await read_when(lambda now: now["inspection_ok"] and now["box_sequence"])
        await opcua_signal(client, "box_taken").write_value(box["box_sequence"], ua.VariantType.UInt16)
        await opcua_signal(client, "new_roll").write_value(True, ua.VariantType.Boolean)
        await read_when(lambda now: now["roll_number"] == 2 and now["box_sequence"] == 2)
        return box


def test_opc_ua_and_mqtt_tell_of_the_same_defects_as_the_output(tmp_path):
    broker, address = Broker(tmp_path), f"127.0.0.1:{free_port()}"
    line = RunningLine(tmp_path, CAMERA, plc={"driver": "opcua", "listen": address}, mqtt=broker.settings)
    with broker.running():
        broker.receive("defects", 0)
        with line:
            line.wait_ok()
            box = asyncio.run(take_a_box_and_start_a_roll(f"opc.tcp://{address}"))
            assert broker.receive("status", 1) == [b"online"]
            defects, _ = line.stop()
        assert broker.receive("status", 1) == [b"offline"]
        published = {}
        for event in map(json.loads, broker.kept("defects")):
            published[event["id"]] = event
    assert [{key: published[defect["id"]][key] for key in defect} for defect in defects] == defects
    first = published[box["box_defect_id"]]
    assert (box["box_across_mm"], box["box_along_mm"]) == pytest.approx((first["across_mm"], first["along_mm"]), abs=5)
