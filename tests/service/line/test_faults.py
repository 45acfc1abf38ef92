"""Each function of the fault suite also checks that the store is whole and that the coverage adds up."""

import signal

import pytest

from tests.service.line import faults


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_each_process_is_replaced_and_only_acquisition_loses_lines(tmp_path, number):
    worker, acquisition, alarm, web, shadow = faults.signals_to_each_role(tmp_path, number)
    for result in (worker, alarm, web, shadow):
        assert (result.lines_lost, result.unknown_gaps) == (0, 0), result
    assert acquisition.unknown_gaps == 1
    assert acquisition.signal != "none"
    assert "no answer" in alarm.signal


def test_a_dead_supervisor_takes_its_children_along_and_leaves_a_gap(tmp_path):
    paused, killed = faults.signals_to_the_supervisor(tmp_path)
    assert (paused.lines_lost, paused.unknown_gaps) == (0, 0)
    assert killed.unknown_gaps == 1 and "no answer" in killed.signal


def test_a_strip_that_crashes_workers_is_given_up(tmp_path):
    result = faults.poison_strip(tmp_path)
    assert result.lines_lost >= 256 and "no worker" in result.signal


@pytest.mark.parametrize("fault", [faults.full_disk, faults.disk_refuses_writes])
def test_a_bad_disk_is_a_fault_that_stops_no_inspection_and_loses_no_record(tmp_path, fault):
    result = fault(tmp_path)
    assert "store" in result.signal and result.lines_lost == 0


def test_a_line_does_not_start_on_a_read_only_disk(tmp_path):
    done = faults.start_on_a_read_only_disk(tmp_path)
    assert done.returncode == 1 and "rights and free space" in done.stderr, done.stderr


@pytest.mark.parametrize("fault", [faults.plc_goes_away, faults.clock_jumps, faults.second_instance, faults.flood])
def test_the_line_carries_on(tmp_path, fault):
    result = fault(tmp_path)
    assert (result.lines_lost, result.unknown_gaps) == (0, 0)


def test_random_kills_lose_no_defect_and_double_none(tmp_path):
    assert faults.random_kills(tmp_path, 12).unknown_gaps
