"""Where the pieces of a cut plan can be found. Beyond a gap of unknown length, the roll's start is no guide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flawline.quality.cutting import CutPiece
from flawline.store.records import Roll


@dataclass(frozen=True)
class LocatedPiece:
    along_mm: float | None
    length_mm: float
    points: int
    points_per_100: float
    after_gap: int | None
    """The id of the last gap of unknown length before it."""
    from_gap_mm: float | None
    to_end_mm: float | None
    """From its far end to the roll's, if the roll has ended and that distance is known."""


def locate_pieces(pieces: Sequence[CutPiece], unknown_mm: Mapping[int, float], roll: Roll) -> list[LocatedPiece]:
    """`unknown_mm` has the position of each gap of unknown length by its id, in order."""
    located = []
    for piece in pieces:
        before = [number for number, at_mm in unknown_mm.items() if at_mm <= piece.along_mm + 1e-3]
        end_is_known = roll.ended_at is not None and len(before) == len(unknown_mm)
        located.append(
            LocatedPiece(
                along_mm=None if before else piece.along_mm,
                length_mm=piece.length_mm,
                points=piece.points,
                points_per_100=piece.points_per_100,
                after_gap=before[-1] if before else None,
                from_gap_mm=round(piece.along_mm - unknown_mm[before[-1]], 1) if before else None,
                to_end_mm=abs(round(roll.length_mm - piece.along_mm - piece.length_mm, 1)) if end_is_known else None,
            )
        )
    return located
