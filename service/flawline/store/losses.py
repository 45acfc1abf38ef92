"""What the store says about each kind of loss: what happened, and what to do."""

from collections.abc import Collection
from pathlib import Path

from flawline.store.waiting import MAX_WAITING_RECORDS

OVERFLOW = (
    f"Records are being lost, since {MAX_WAITING_RECORDS:,} already wait for the database. "
    "Their rolls are not graded. Mend the disk, and inspect those rolls again."
)
POWER_CUT = (
    "The computer went down while the line ran, so the last moment's records may be missing. "
    "Their cloth counts as not inspected. Check the cloth where the line stopped."
)
DATABASE_WENT_BACK = (
    "The roll database lacks its newest changes, so the newest pictures and reviews are lost. "
    "Repeat the last reviews, and check the disk."
)
HIGH_WATER_UNREADABLE = "The high-water file was damaged, so a loss of records cannot be ruled out. Check the disk."


def records_missing(roll_ids: Collection[int]) -> str:
    """Rolls between these may be gone altogether."""
    text = "Records are missing from the journal and the roll database. Check the disk."
    if not roll_ids:
        return f"{text} No stored roll is affected."
    first, last = min(roll_ids), max(roll_ids)
    if first == last:
        return f"{text} Roll id:{first} is not graded, and should be inspected again."
    return f"{text} The rolls from id:{first} to id:{last} are missing or not graded, and should be inspected again."


def state_invalid(keys: Collection[str]) -> str:
    return (
        f"A part of the line's saved state was not valid ({', '.join(keys)}), and the line goes on without it. "
        "The roll that was running is not graded, and should be inspected again."
    )


def database_set_aside(file: Path, damage: str) -> str:
    return (
        f"The roll database was damaged ({damage}) and is set aside as {file}. The line goes on in a new one. "
        "Run `flawline recover` with the line's config to get the earlier records back, and check the disk."
    )


def database_restored(path: Path, foreign: Path | None) -> str:
    return (
        f"{path} was deleted or replaced while the line ran. The line has written it anew from the file that it "
        f"still had open. {f'The file that stood in its place is now {foreign.name}. ' if foreign else ''}"
        "Stop the line before you change its data folder."
    )
