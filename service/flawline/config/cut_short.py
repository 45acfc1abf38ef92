"""Telling a config that was saved only in part from one that was shortened on purpose."""

from flawline.config.reading import restart_keys
from flawline.config.tables import LineConfig

_LIVE_TABLES = ("rules", "alarm", "grading", "rollers", "shifts")


def is_beginning_of(earlier_text: str, text: str) -> bool:
    return text != earlier_text and earlier_text.startswith(text)


def first_loss(earlier: LineConfig, shorter: LineConfig, running_article: str = "") -> str:
    """A setting that the shorter config lacks, or nothing. Whole articles that are not running do not count."""
    tables = [key for key in _LIVE_TABLES if getattr(earlier, key) != getattr(shorter, key)]
    articles = [
        f"part of the article '{name}'" for name, own in shorter.catalogue.items() if earlier.catalogue.get(name) != own
    ]
    if running_article in earlier.catalogue.keys() - shorter.catalogue.keys():
        articles.append(f"the article '{running_article}'")
    return next(iter([*restart_keys(earlier, shorter), *tables, *articles]), "")
