"""The fault suite on real processes, as the table in docs/running.md. Needs root.

python -m benchmarks.faults [KILLS]
"""

import signal
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.service.line import faults

KILLS = int(sys.argv[1]) if sys.argv[1:] else 100
SUITE = (
    partial(faults.signals_to_each_role, number=signal.SIGKILL),
    partial(faults.signals_to_each_role, number=signal.SIGSTOP),
    faults.signals_to_the_supervisor,
    faults.poison_strip,
    faults.overload,
    faults.flood,
    faults.full_disk,
    faults.disk_refuses_writes,
    faults.plc_goes_away,
    faults.clock_jumps,
    faults.second_instance,
    partial(faults.random_kills, count=KILLS),
)

print("| Fault | The PLC sees | Recovery | Lines lost |\n|---|---|---|---|")
for scenario in SUITE:
    with tempfile.TemporaryDirectory() as folder:
        results = scenario(Path(folder))
    for row in results if isinstance(results, list) else [results]:
        gaps = f", and gaps of unknown length: {row.unknown_gaps}" if row.unknown_gaps else ""
        print(f"| {row.fault} | {row.signal} | {row.recovery_s:.1f} s | {row.lines_lost:,}{gaps} |", flush=True)
