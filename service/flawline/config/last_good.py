"""The last setup that ran, kept so that a restart survives a broken config or model."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from platformdirs import user_state_path

from flawline.config.cut_short import first_loss, is_beginning_of
from flawline.config.reading import parse_config, read_config_text
from flawline.config.setup import Setup, build_setup
from flawline.config.tables import LineConfig
from flawline.errors import LineError
from flawline_models.model_file import digest

_FILE = "last-good.msgpack"


class _Kept(msgspec.Struct):
    config_path: str
    text: str
    models: dict[str, bytes]
    version: int = 1


def keep(setup: Setup, data_dir: Path) -> None:
    models = {str(file): setup.files[name] for file, name in setup.digests.items()}
    draft = data_dir / f".{_FILE}.part"
    with draft.open("wb") as file:
        file.write(msgspec.msgpack.encode(_Kept(str(setup.path.absolute()), setup.text, models)))
        os.fsync(file)
    draft.replace(data_dir / _FILE)
    with suppress(OSError):  # With no home folder, only a config that still names its data_dir finds the copy.
        pointer = _pointer(setup.path)
        pointer.parent.mkdir(parents=True, exist_ok=True)
        pointer.unlink(missing_ok=True)
        pointer.symlink_to(data_dir)


def forget(config_path: Path, data_dir: Path) -> None:
    with suppress(OSError):
        (data_dir / _FILE).unlink(missing_ok=True)
        _pointer(config_path).unlink(missing_ok=True)


def recall(config_path: Path, data_dir: Path) -> Setup | None:
    kept = _read(config_path, data_dir)
    return build_setup(config_path, kept.text, lambda file: kept.models[str(file)]) if kept else None


def running_config(path: Path) -> LineConfig:
    """The config at `path` or, if that is broken or cut short, the last good one."""
    kept = _read(path, _pointer(path)) or _read(path, path.parent / "data")
    try:
        config = parse_config(text := read_config_text(path), path)
    except LineError:
        if kept is None:
            raise
        return parse_config(kept.text, path)
    if kept and is_beginning_of(kept.text, text):
        with suppress(LineError):  # What an earlier version kept may no longer be valid.
            earlier = parse_config(kept.text, path)
            return earlier if first_loss(earlier, config) else config
    return config


def _read(config_path: Path, data_dir: Path) -> _Kept | None:
    try:
        kept = msgspec.msgpack.decode((data_dir / _FILE).read_bytes(), type=_Kept)
    except OSError, msgspec.DecodeError:
        return None
    return kept if kept.config_path == str(config_path.absolute()) else None


def _pointer(config_path: Path) -> Path:
    """A link to the data folder, for when the config is too broken to name it."""
    return user_state_path("flawline") / digest(bytes(config_path.absolute()))
