"""The line as others are told of it: the snapshot, and the summary of a run."""

from flawline.alarm.latency import Latencies
from flawline.alarm.line import Line
from flawline.ipc.messages import CameraView, Snapshot
from flawline.store.records import INSPECTED


def snapshot(
    line: Line, latencies: Latencies, now_s: float, *, error: str, store_error: str, bad_messages: int
) -> Snapshot:
    state, totals, selector = line.state, line.totals, line.selector
    live, candidate = selector.rollout.live, selector.rollout.candidate
    roll = line.ledger.roll if state.rolls else None
    return Snapshot(
        error=error,
        inspection_ok=line.inspection_ok,
        fault=line.fault.name.lower(),
        fault_text=line.fault_text,
        warning=line.warning(now_s),
        stop_reason=state.stop_reason,
        stops=totals.stops,
        plc_connected=line.inputs.connected,
        machine_running=line.inputs.machine_running,
        cameras={name: _camera_view(line, name, now_s) for name in line.cameras},
        workers={name: selector.rollout.workers[name].busy_s for name in selector.rollout.crew()},
        article=live.name if live else "",
        articles=list(live.setup.config.catalogue) if live else [],
        switching_to=candidate.name if candidate else "",
        plan=live.plan if live else None,
        shadow_plan=live.setup.plan(live.name, shadow=True) if live and live.article.shadow else None,
        shadow={key: line.shadow[key] for key in ("lines", "agreed", "live", "shadow")},
        shadow_error=line.shadow_error,
        model_swaps=selector.swaps,
        config_error=selector.error,
        restart_keys=selector.restart_keys,
        store_error=store_error,
        roll_id=roll.id if roll else 0,
        roll_name=roll.name if roll else "",
        roll_start_mm=roll.start_mm if roll else 0.0,
        position_mm=line.ledger.front_mm - roll.start_mm if roll else 0.0,
        width_mm=roll.width_mm if roll else 0.0,
        roll_defects=state.roll_defects,
        defects=totals.defects,
        defects_across=totals.lanes,
        latency_buckets=latencies.buckets(),
        latency_sum_s=latencies.sum_s,
        restarts=totals.restarts | {"worker": selector.rollout.departures},
        bad_messages=bad_messages,
    )


def _camera_view(line: Line, name: str, now_s: float) -> CameraView:
    camera = line.health.cameras[name]
    status = camera.status if camera.running(now_s) else None
    return CameraView(
        alive=status is not None,
        fault=camera.fault,
        light_fault=status.light_fault if status else "",
        light_gain=status.light_gain if status else 1.0,
        brightness=status.brightness if status else 0.0,
        delay_s=status.delay_s if status else 0.0,
        speed_mm_s=camera.speed_mm_s if status else 0.0,
        lines=line.totals.lines[name],
    )


def summary(line: Line, latencies: Latencies) -> dict[str, object]:
    totals = line.totals
    lines = sum(sum(counts.values()) for counts in totals.lines.values())
    inspected = sum(counts.get(INSPECTED, 0) for counts in totals.lines.values())
    return {
        "lines": lines,
        "lines_inspected": inspected,
        "lines_not_inspected": lines - inspected,
        "defects": sum(totals.defects.values()),
        "seconds": round(totals.last_verdict_s - totals.first_line_s, 3) if totals.first_line_s else 0.0,
        "latency_ms": {"p50": latencies.quantile_ms(0.5), "p99": latencies.quantile_ms(0.99)},
    }
