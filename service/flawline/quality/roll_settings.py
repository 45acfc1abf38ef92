"""Which settings a roll is assessed by, and how two sets of them differ."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from pydantic import ValidationError

from flawline.config import LineConfig
from flawline.config.grading import RollSettings
from flawline.errors import LineError
from flawline.quality.rolls import RollChange
from flawline.store.records import Roll

_RULES_OF_FORMAT_1 = {"long_scores_in_each": False, "max_running": None, "max_full_width": None}


def settings_of(roll: Roll, changes: Iterable[RollChange], config: LineConfig) -> RollSettings:
    """A running roll follows the config, as long as that has its article and nobody has corrected the article."""
    given = [change.new for change in changes if (change.kind, change.key) == ("correction", "settings")]
    is_corrected = bool(roll.settings) and given[-1:] == [roll.settings]
    if roll.ended_at is None and not is_corrected and (roll.article in config.catalogue or not roll.settings):
        return config.roll_settings(roll.article)
    return parse_settings(roll.settings) if roll.settings else format_1_settings(config, roll.article)


def format_1_settings(config: LineConfig, article: str) -> RollSettings:
    """Without the rules that came later, so that an upgrade changes no grade."""
    settings = config.roll_settings(article)
    grading = settings.grading.model_copy(update=_RULES_OF_FORMAT_1)
    return settings.model_copy(update={"grading": grading, "fails_despite_gaps": False})


def present_settings(config: LineConfig, article: str) -> RollSettings:
    """Refuses an article that the config lacks, whose rolls would otherwise get the line's limits unnoticed."""
    if article not in config.catalogue:
        known = ", ".join(config.catalogue) or "none yet"
        raise LineError(
            f"The config has no article '{article}'. Add it, or correct the roll's article to one of these: {known}."
        )
    return config.roll_settings(article)


@lru_cache(256)
def parse_settings(text: str) -> RollSettings:
    try:
        return RollSettings.model_validate_json(text)
    except ValidationError as error:
        raise LineError(
            "A roll's stored settings cannot be read. Use the Flawline that stored them, or a backup of the database."
        ) from error


def differences(old: RollSettings, new: RollSettings) -> list[str]:
    """Such as "max_points from 40 to 20"."""
    before, after = _flat(old), _flat(new)
    changed = [
        f"{key} from {_shown(before[key])} to {_shown(after[key])}" for key in after if before[key] != after[key]
    ]
    if new.fails_despite_gaps and not old.fails_despite_gaps:
        changed.append("the rule for gaps, which no longer keep a bad roll from failing")
    return changed


def _flat(settings: RollSettings) -> dict[str, Any]:
    return settings.grading.model_dump(mode="json") | settings.model_dump(
        mode="json", exclude={"grading", "fails_despite_gaps"}
    )


def _shown(value: object) -> str:
    match value:
        case None:
            return "no limit"
        case float():
            return f"{value:g}"
        case list():
            return f"[{', '.join(map(_shown, value))}]"
        case dict():
            return " ".join(_shown(part) for part in value.values() if part is not None)
    return json.dumps(value, ensure_ascii=False)
