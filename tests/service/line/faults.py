"""The fault suite: each function does one thing to a real line, checks the promises, and says what the PLC saw."""

import math
import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import psutil
import pytest

from flawline.alarm.flood import MAX_TOKENS, TOKENS_PER_DEFECT, TOKENS_PER_S
from flawline_drivers.plc.base import Fault
from flawline_models.images import write_image
from tests.needs import need_root
from tests.service.line.plc_scan import PlcScan
from tests.service.running import RunningLine, simulated_web, wait_until

PACED = {"line_rate_hz": 2500}
TWO = {"workers": 2}
FLOOD_PICTURES = 130
ROLES = ("worker", "acquisition", "alarm", "web", "shadow")


class Result(NamedTuple):
    fault: str
    signal: str
    """What the PLC saw besides "inspection OK"."""
    recovery_s: float
    """From the fault, or from its end where someone must end it, until all is as before."""
    lines_lost: int
    unknown_gaps: int


def lost(now):
    return sum(n for camera in now.cameras.values() for why, n in camera.lines.items() if why != "inspected")


def gaps(line):
    return len(line.query("SELECT id FROM stretches WHERE unknown_length"))


def healthy(line, after_mm=0.0):
    workers = line.tables["inspection"]["workers"]
    processes = workers + 3 + ("shadow" in line.tables["inspection"])

    def whole(now):
        moving = now.position_mm > after_mm and all(camera.delay_s < 0.5 for camera in now.cameras.values())
        return now.fault is Fault.NONE and len(now.workers) == workers and moving and len(line.children()) == processes

    return line.wait_for(whole)


def observe(fault, line, plc, cause):
    """`cause` brings the fault about, and may give the time at which it was ended from outside."""
    before, gaps_before, began_s = healthy(line), gaps(line), time.monotonic()
    ended_s = cause() or began_s
    healthy(line, healthy(line).position_mm)
    recovered_s = time.monotonic()
    time.sleep(1.5)
    after = healthy(line)
    unwell = [scan for scan in plc.since(began_s) if scan.signal != "none"]
    signals = ", ".join(dict.fromkeys(scan.signal for scan in unwell)) or "none"
    recovery_s = max([recovered_s, *(scan.at_s for scan in unwell)]) - ended_s
    return Result(fault, signals, recovery_s, max(0, lost(after) - lost(before)), gaps(line) - gaps_before)


def check_store(line, plc):
    """What must hold after any fault, once the line has been stopped."""
    assert line.query("PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    defects = line.query("SELECT * FROM defects")
    assert plc.boxes and plc.boxes.keys() <= {defect["id"] for defect in defects}
    assert sorted(defect["box"] for defect in defects) == list(range(1, len(defects) + 1))
    for a, b in combinations([defect for defect in defects if defect["state"] == "final"], 2):
        keys = ("across_mm", "along_mm", "width_mm", "length_mm")
        assert [a[key] for key in keys] != [b[key] for key in keys]
    assert not [defect for defect in defects if defect["state"] in ("open", "provisional")]
    (roll,) = line.query("SELECT * FROM rolls")
    stretches = line.query("SELECT * FROM stretches WHERE lines OR unknown_length ORDER BY id")
    assert all(a["along_mm"] + a["length_mm"] == pytest.approx(b["along_mm"]) for a, b in pairwise(stretches))
    assert sum(stretch["lines"] for stretch in stretches) * 0.2 == pytest.approx(roll["length_mm"])


@contextmanager
def scanned(line):
    """Runs the line with a PLC that scans it. Afterwards it stops the line, and checks the store."""
    with line, PlcScan(line.plc_port) as plc:
        yield line, plc
        line.stop()
    check_store(line, plc)


def signals_to_each_role(folder, number):
    with scanned(RunningLine(folder, PACED, inspection=TWO | {"shadow": "web.flawline"})) as (line, plc):
        results = []
        for role in ROLES:

            def strike(role=role):
                victim = line.children(role)[0]
                victim.send_signal(number)
                wait_until(lambda: not victim.is_running())
                if role == "worker":
                    line.wait_for(lambda now: not any(f"/{victim.pid}/" in name for name in now.workers))

            results.append(observe(f"{number.name} of the {role} process", line, plc, strike))
    return results


def signals_to_the_supervisor(folder):
    with scanned(RunningLine(folder, PACED, inspection=TWO)) as (line, plc):

        def pause():
            line.process.send_signal(signal.SIGSTOP)
            time.sleep(3)
            line.process.send_signal(signal.SIGCONT)
            return time.monotonic()

        def kill():
            children = line.children()
            line.process.kill()
            line.process.wait()
            wait_until(lambda: not any(map(alive, children)))
            line.start()

        return [
            observe("SIGSTOP of the supervisor, for 3 s", line, plc, pause),
            observe("SIGKILL of the supervisor, started again at once", line, plc, kill),
        ]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


_CRASH_ON_ONE_STRIP = """
import os, pathlib
from flawline_models.inspector import Inspector

judge, trigger = Inspector.judge, pathlib.Path(__file__).with_name("poison")

def judge_or_crash(self, strip):
    if trigger.exists():
        if not trigger.read_text():
            trigger.write_text(str(strip.first_line))
        if trigger.read_text() == str(strip.first_line) and strip.lines == 256:
            os.kill(os.getpid(), 11)
    return judge(self, strip)

Inspector.judge = judge_or_crash
"""


def poison_strip(folder):
    line = RunningLine(folder, PACED, inspection=TWO | {"strip_lines": 256, "max_wait_s": 5}, patch=_CRASH_ON_ONE_STRIP)
    with scanned(line) as (_, plc):

        def poison():
            (folder / "poison").touch()
            line.wait_for(lambda now: now.cameras["main"].lines.get("dead worker"))

        return observe("A strip that crashes every worker", line, plc, poison)


def overload(folder):
    with scanned(RunningLine(folder, PACED)) as (line, plc):

        def starve():
            (worker,), until_s = line.children("worker"), time.monotonic() + 8
            while time.monotonic() < until_s:
                worker.suspend()
                time.sleep(0.6)
                worker.resume()
                time.sleep(0.002)
            return time.monotonic()

        return observe("Overload: the worker is starved for 8 s", line, plc, starve)


@contextmanager
def small_disk(folder):
    need_root()
    folder.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _disk_fault(fault, line, spoil, mend):
    with scanned(line) as (_, plc):

        def cause():
            spoil()
            try:
                line.wait_for(lambda now: now.store_error)
                told = len(plc.boxes)
                wait_until(lambda: len(plc.boxes) >= told + 2)
                assert line.wait_ok().fault is Fault.STORE
            finally:
                mend()
            return time.monotonic()

        return observe(fault, line, plc, cause)


def full_disk(folder):
    ballast = folder / "data/ballast"

    def fill():
        with suppress(OSError):
            ballast.write_bytes(bytes(16 << 20))

    with small_disk(folder / "data"):
        return _disk_fault("A full disk", RunningLine(folder, PACED, storage={"min_free_gb": 0}), fill, ballast.unlink)


def disk_refuses_writes(folder):
    line = RunningLine(folder, PACED)

    def allow(size):
        line.children("alarm")[0].rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    return _disk_fault("A disk that refuses every write", line, lambda: allow(0), lambda: allow(psutil.RLIM_INFINITY))


def start_on_a_read_only_disk(folder):
    with small_disk(folder / "data"):
        line = RunningLine(folder, {"length_m": 0.2}, storage={"min_free_gb": 0})
        line.run()
        subprocess.run(["mount", "-o", "remount,ro", folder / "data"], check=True)
        return line.command("run", "line.toml")


def plc_goes_away(folder):
    with RunningLine(folder, PACED) as line:
        with PlcScan(line.plc_port) as first:
            healthy(line)
            wait_until(lambda: first.boxes)
        second = PlcScan(line.plc_port)

        def stay_away():
            line.wait_for(lambda now: not now.plc_connected and now.roll_defects > len(first.boxes) + 2)
            second.__enter__()
            return time.monotonic()

        result = observe("The PLC goes away and returns", line, second, stay_away)
        second.__exit__()
        line.stop()
    check_store(line, second)
    told = first.boxes.keys() | second.boxes.keys()
    assert told == {row["id"] for row in line.query("SELECT id FROM defects WHERE id <= ?", max(told))}
    return result


_SHIFTED_CLOCK = """
import pathlib, time
real, offset = time.time, pathlib.Path(__file__).with_name("clock")
time.time = lambda: real() + 86400 * int(offset.read_text())
"""


def clock_jumps(folder):
    """Only the line's own processes see the jump, through time.time."""
    line, offset = RunningLine(folder, PACED, patch=_SHIFTED_CLOCK), folder / "clock"
    offset.write_text("0")
    with scanned(line) as (_, plc):

        def jump():
            for text, seen in (("400", "seen_at > ? + 3e7"), ("-400", "seen_at < ? - 3e7")):
                offset.with_suffix(".new").write_text(text)
                offset.with_suffix(".new").replace(offset)
                wait_until(lambda seen=seen: line.query(f"SELECT id FROM defects WHERE {seen}", time.time()))
            return time.monotonic()

        return observe("The wall clock jumps a year ahead and back", line, plc, jump)


def second_instance(folder):
    with scanned(RunningLine(folder, PACED)) as (line, plc):

        def start_another():
            other = RunningLine(folder / "other", PACED, line={"name": "other", "data_dir": "../data"})
            for config in (line.path, other.path):
                done = other.command("run", config)
                assert done.returncode == 1 and "another Flawline" in done.stderr, done.stderr
            return time.monotonic()

        return observe("A second instance on the same data folder", line, plc, start_another)


def flood(folder):
    """A spot in every square of 64 px. As many as the limit allows are recorded, and some in every metre."""
    pixels = simulated_web(width_px=1024, defects_per_m=0).lines(0, 512).copy()
    pixels[(np.arange(512) % 64 < 8)[:, None] & (np.arange(1024) % 64 < 8)] = 255
    write_image(folder / "strips/0.png", pixels)
    line = RunningLine(folder, {"driver": "replay", "path": "strips", "line_rate_hz": 5000, "repeat": FLOOD_PICTURES})
    with line, PlcScan(line.plc_port) as plc:
        line.wait_ok()
        began_s = time.monotonic()
        defects, summary = line.finish()
    signals = Counter(scan.signal for scan in plc.since(began_s) if scan.at_s < began_s + 7)
    assert max(max(defect["width_mm"], defect["length_mm"]) for defect in defects) < 10
    most_tokens = MAX_TOKENS + TOKENS_PER_S * summary["seconds"]
    assert most_tokens * 0.8 < len(defects) * (TOKENS_PER_DEFECT + 1) <= most_tokens * 1.1
    per_metre = Counter(defect["along_mm"] // 1000 for defect in defects)
    assert min(per_metre[metre] for metre in range(math.floor(len(pixels) * FLOOD_PICTURES * 0.2 / 1000))) >= 4
    assert line.query("SELECT * FROM events WHERE kind = 'flood'")
    return Result(
        "A flood of 1,250 defects a second", ", ".join(signals), 0.0, summary["lines_not_inspected"], gaps(line)
    )


def random_kills(folder, count):
    chance = random.Random(6)
    with scanned(RunningLine(folder, PACED, inspection=TWO)) as (line, plc):
        healthy(line)
        for _ in range(count):
            time.sleep(chance.uniform(0.1, 2.0))
            role = chance.choice(["alarm", "alarm", "acquisition", "worker", "web", "supervisor"])
            if role == "supervisor":
                children = line.children()
                line.__exit__()
                wait_until(lambda children=children: not any(map(alive, children)))
                line.start()
                line.wait_ok()
            else:
                os.kill(wait_until(lambda role=role: line.children(role))[0].pid, signal.SIGKILL)
        ended_s = time.monotonic()
        time.sleep(0.2)
        healthy(line, healthy(line).position_mm)
        recovery_s = time.monotonic() - ended_s
    (row,) = line.query("SELECT total(lines) n FROM stretches WHERE reason != 'inspected'")
    return Result(
        f"{count} random kills; {len(plc.boxes)} boxes read", "various", recovery_s, int(row["n"]), gaps(line)
    )
