"""Trying all that a line needs, without running it."""

import os
from collections.abc import Iterator
from pathlib import Path

import zmq

from flawline.acquisition.devices import open_station
from flawline.config import LineConfig
from flawline.config.setup import read_setup
from flawline.errors import USER_ERRORS, LineError, config_table
from flawline.hmi.login import read_password
from flawline.ipc import sockets
from flawline.ipc.client import is_running
from flawline.store.database import FILE_NAME
from flawline.store.integrity import find_damage
from flawline.worker.judging import load_inspector
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.listener import open_listener
from flawline_drivers.plc import check_plc
from flawline_drivers.plc.settings import ModbusClientSettings


def check_line(path: Path) -> Iterator[str]:
    """A sentence for each part that is in order. Raises an error for the first that is not."""
    setup = read_setup(path)
    config = setup.config
    yield f"{path}: the config is valid."
    for name, article in config.catalogue.items():
        for shadow in {False, article.shadow is not None}:
            load_inspector(setup.model_set(name, shadow=shadow), setup.files.__getitem__)
        yield f"Article '{name}': its models give their reference results."
    yield from _check_motion_signal(config, path)
    if is_running(config):
        yield "The line is running, so its devices and ports were left alone."
        return
    if damage := find_damage(database := config.line.data_dir / FILE_NAME):
        yield (
            f"Warning: {database} is damaged ({damage}). The line will set it aside when it runs. "
            "Then run `flawline recover`."
        )
    try:
        yield from _check_devices(config)
    except USER_ERRORS as error:
        raise LineError(f"{path}: {error}") from error


def _check_motion_signal(config: LineConfig, path: Path) -> Iterator[str]:
    signals = config.motion_signals
    remedy = "Add machine_running to plc.inputs." if config.plc else "Add a [plc] that writes machine_running."
    for index, camera in enumerate(config.cameras):
        if isinstance(camera, GenicamSettings) and camera.stops_with_machine and "machine_running" not in signals:
            raise LineError(f"{path}: cameras[{index}].stops_with_machine: the line has no running signal. {remedy}")
    if not signals:
        yield (
            "Warning: the line has no running signal. It cannot tell a stopped web from a broken encoder, so "
            f"inspection is not OK whenever no lines come. {remedy}"
        )
    elif not isinstance(config.plc, ModbusClientSettings):
        yield "The PLC must write machine_running or speed_mm_s. Until it does, inspection is not OK at standstill."


def _check_devices(config: LineConfig) -> Iterator[str]:
    folder = next(folder for folder in (config.line.data_dir, *config.line.data_dir.parents) if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise LineError(f"line.data_dir: cannot write in {folder}. Choose another folder, or change its rights.")
    read_password(config.http)
    with config_table("http"):
        listener = open_listener(config.http.listen)
    with listener:
        if config.plc:
            with config_table("plc"):
                check_plc(config.plc)
            yield f"The PLC driver '{config.plc.driver}' opens."
        for key, ports in (("workers", 1 + len(config.cameras)), ("events", 1)):
            for offset in range(ports):
                sockets.bind(zmq.PUB, config, f"check-{key}-{offset}", key, offset).close()
    yield "The ports are free."
    for camera in config.cameras:
        with open_station(config, camera.name) as station:
            yield f"Camera '{camera.name}' opens."
            if station.rig:
                station.rig.maintain(0.0)
                yield f"The light of camera '{camera.name}' takes its levels."
