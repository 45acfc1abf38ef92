import random
from contextlib import closing

import pytest
from pydantic import TypeAdapter, ValidationError

from flawline_drivers.camera.base import Lamp
from flawline_drivers.errors import DeviceError, SetupError
from flawline_drivers.lighting import LightRig, LightSettings, serial_port
from flawline_drivers.lighting.controllers import controller_for
from tests.drivers.lighting.simulators import SIMULATORS

SEGMENTS = [{"name": "axial", "channel": 1}, {"name": "low", "channel": 2, "angle_deg": 65}]


def light(**table):
    return TypeAdapter(LightSettings).validate_python({"driver": "simulated", "segments": SEGMENTS, **table})


@pytest.fixture(params=SIMULATORS)
def family(request):
    return request.param


@pytest.fixture
def simulator(family, tmp_path):
    simulator = SIMULATORS[family](tmp_path / "tty")
    yield simulator
    simulator.unplug()


@pytest.fixture
def rig(family, simulator):
    with closing(LightRig(light(driver=family, port=str(simulator.port)))) as rig:
        rig.set_levels({"axial": 20, "low": 80})
        yield rig


def percents(simulator):
    return [round(simulator.percent(channel)) for channel in (1, 2)]


def only(family):
    return pytest.mark.parametrize("family", [family])


@pytest.mark.parametrize(
    ("family", "channel", "level", "sent"),
    [
        ("gardasoft", 1, 650, b"RS1,65\r"),
        ("xor", 1, 100, b"$3106414"),
        ("xor", 3, 200, b"$330C86F"),
        ("sa", 1, 255, b"SA0255#"),
    ],
)
def test_worked_examples_of_setting(family, simulator, channel, level, sent):
    with closing(controller_for(light(driver=family, port=str(simulator.port)))) as controller:
        controller.write(channel, level)
    assert simulator.heard == [sent]


@pytest.mark.parametrize(
    ("family", "sent", "reply", "level"),
    [
        ("gardasoft", b"ST1\r", b"ST1CH1,MD0,S 65.0,  0.0,DL  2.0us,PU  2.0us,RT10.00ms,IP1,FL1,CS1.000A\n\r>", 650),
        ("xor", b"$4100011", b"$4100918", 9),
        ("sa", b"SA#", b"a0255", 255),
    ],
)
def test_worked_examples_of_reading(family, simulator, sent, reply, level):
    simulator.spoil = lambda _: reply
    with closing(controller_for(light(driver=family, port=str(simulator.port)))) as controller:
        assert controller.read(1) == level
    assert simulator.heard == [sent]


def test_levels_are_set_and_come_back_after_a_power_cycle(rig, simulator, caplog):
    assert percents(simulator) == [20, 80]
    rig.maintain(0)
    assert not caplog.text
    simulator.power_cycle()
    rig.maintain(1)
    assert percents(simulator) == [20, 80]
    assert '"low" had lost its level' in caplog.text


def test_silence_is_a_fault_and_new_levels_wait_for_its_end(rig, simulator, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(serial_port, "TRIES", 1)
        simulator.spoil = lambda _: b""
        rig.set_levels({"axial": 40, "low": 0})
        with pytest.raises(DeviceError, match=f"{simulator.port} does not answer"):
            rig.maintain(0)
    simulator.spoil = lambda reply: reply
    simulator.power_cycle()
    rig.maintain(1)
    assert percents(simulator) == [40, 0]


def test_garbage_is_a_fault_but_one_burst_is_not(rig, simulator):
    rng = random.Random(1)
    for _ in range(20):
        simulator.spoil = lambda _: rng.randbytes(600)
        with pytest.raises(DeviceError, match=r"answered .* baud rate"):
            rig.maintain(0)
    noise = [b"\xff\xfe" * 300]
    simulator.spoil = lambda reply: noise.pop() if noise else reply
    rig.maintain(1)
    assert not noise
    assert percents(simulator) == [20, 80]


def test_an_unplugged_port_is_opened_again(rig, simulator):
    simulator.unplug()
    for now_s in (0, 1):
        with pytest.raises(DeviceError, match="cannot be reached"):
            rig.maintain(now_s)
    simulator.power_cycle()
    simulator.plug_in()
    rig.maintain(2)
    assert percents(simulator) == [20, 80]


def test_a_level_that_the_controller_limits_is_a_fault(rig, simulator):
    simulator.highest = simulator.full * 9 // 10
    rig.set_levels({"low": 100})
    with pytest.raises(DeviceError, match='"low" does not take the level 100 %'):
        rig.maintain(0)


@pytest.mark.parametrize(
    ("family", "message"), [("gardasoft", "refused RS7,50 with Err 1"), ("xor", "has a channel 7"), ("sa", "SG0128#")]
)
def test_a_channel_that_does_not_exist_is_named(family, simulator, message):
    settings = light(driver=family, port=str(simulator.port), segments=[{"name": "far", "channel": 7}])
    with closing(LightRig(settings)) as rig, pytest.raises(DeviceError, match=message):
        rig.maintain(0)


@only("sa")
def test_two_rigs_cannot_share_a_port(rig):
    with closing(LightRig(rig.settings)) as second, pytest.raises(DeviceError, match="no other program has the port"):
        second.maintain(0)


@only("xor")
def test_a_channel_that_was_switched_off_is_switched_on_and_a_bad_checksum_is_noticed(rig, simulator):
    simulator.on.clear()
    rig.maintain(0)
    assert percents(simulator) == [20, 80]
    simulator.spoil = lambda reply: reply[:6] + b"00" if len(reply) == 8 else reply
    with pytest.raises(DeviceError, match="checksum"):
        rig.maintain(1)


@only("gardasoft")
def test_gardasoft_events_and_modes(rig, simulator):
    simulator.modes[2] = 1
    for harmless in ("Evt2,128;", "Evt4,21;"):
        simulator.event = harmless
        rig.maintain(0)
    assert simulator.modes[2] == 0
    simulator.event = "Evt0,44;"
    with pytest.raises(DeviceError, match="overheating"):
        rig.maintain(1)


def test_an_article_overrides_the_lights_own_levels_and_tilt_adds_to_the_angles():
    rig = LightRig(light(tilt_deg=10, levels={"low": 30}))
    assert rig.lamps() == [Lamp(75, 0.3)]
    rig.set_levels({"axial": 100})
    assert rig.lamps() == [Lamp(10, 1.0), Lamp(75, 0.3)]
    with pytest.raises(SetupError, match='no segment "lwo"; it has axial, low'):
        rig.set_levels({"lwo": 5})
    assert light().levels_for({}) == {"axial": 50, "low": 50}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"segments": [*SEGMENTS, {"name": "third", "channel": 2}]}, "same channel"),
        ({"levels": {"ring": 5}}, 'no segment "ring"'),
        ({"tilt_deg": 30}, "below the web"),
        ({"driver": "xor"}, "port"),
    ],
)
def test_a_rig_that_cannot_work_is_refused(table, message):
    with pytest.raises(ValidationError, match=message):
        light(**table)
