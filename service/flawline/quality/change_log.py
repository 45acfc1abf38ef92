"""A roll's changes in words, one entry for each act."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from flawline.quality.points import Unit
from flawline.quality.roll_settings import differences, parse_settings
from flawline.quality.rolls import ChangeKind, RollChange


@dataclass(frozen=True)
class LoggedChange:
    at: float
    kind: ChangeKind
    by: str
    text: str


def change_log(changes: Iterable[RollChange], unit: Unit) -> list[LoggedChange]:
    log = []
    for _, group in groupby(changes, lambda change: change.number):
        act = list(group)
        text = " ".join(filter(None, (_sentence(change, unit) for change in act)))
        log.append(LoggedChange(act[0].at, act[0].kind, act[0].author, text))
    return log


def _sentence(change: RollChange, unit: Unit) -> str:
    if change.kind == "upgrade":
        return "The database was upgraded, and the settings then in force were stored with the roll."
    if change.kind == "gap":
        old = unit.show(float(change.old)) if change.old else "unknown"
        return f"Stated that {unit.show(float(change.new))} passed in gap {change.recorded}, which was {old}."
    if change.key != "settings":
        return f"Corrected the {change.key} from {_quoted(change.old)} to {_quoted(change.new)}."
    if changed := change.new and differences(parse_settings(change.old), parse_settings(change.new)):
        return f"Regraded, changing {', '.join(changed)}."
    return "Regraded with the same settings." if change.kind == "regrade" else ""


def _quoted(text: str) -> str:
    return f"'{text}'" if text else "nothing"
