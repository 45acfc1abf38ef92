"""Watching the config and its models from a thread, so that a slow disk never delays the PLC."""

import logging
import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from flawline.config import last_good, load_config
from flawline.config.setup import Setup, named_models, read_setup
from flawline.errors import USER_ERRORS

POLL_S = 0.25

log = logging.getLogger(__name__)


class ConfigWatcher:
    def __init__(self, config_path: Path, data_dir: Path) -> None:
        self._saved: deque[Setup | str] = deque()
        self._path, self._data_dir = config_path, data_dir
        self._files = [config_path]
        self._forced = self._closing = False
        self._to_keep: Setup | None = None
        self._wake = threading.Event()
        self._read_at = self._read()
        self._thread = threading.Thread(target=self._watch, name="watcher", daemon=True)
        self._thread.start()

    def take_saved(self) -> Iterator[Setup | str]:
        """Each setup as it is saved, or the reason why it cannot be used."""
        while self._saved:
            yield self._saved.popleft()

    def reload(self) -> None:
        """Safe to call from a signal handler."""
        self._forced = True

    def keep(self, setup: Setup) -> None:
        """Store this as the last good setup."""
        self._to_keep = setup

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(2)

    def _watch(self) -> None:
        seen, kept = self._read_at, None
        while not self._closing:
            self._wake.wait(POLL_S)
            if (setup := self._to_keep) is not None and setup is not kept:
                kept = setup
                try:
                    last_good.keep(setup, self._data_dir)
                except OSError as error:
                    log.error("Cannot keep the last good config in %s: %s.", self._data_dir, error.strerror)
            stamps = self._stamps()
            # A file that is still changing is left until it has stood still for a round.
            if self._forced or seen == stamps != self._read_at:
                self._forced = False
                self._read_at = self._read()
            seen = stamps

    def _read(self) -> list[tuple[int, ...]]:
        """Gives the files' stamps from before the reading, so that a change during it is not missed."""
        stamps = self._stamps()
        try:
            self._files = [self._path, *{file: None for _, _, file in named_models(load_config(self._path))}]
            stamps = stamps[:1] + self._stamps()[1:]
            self._saved.append(read_setup(self._path))
        except USER_ERRORS as error:
            self._saved.append(str(error))
        return stamps

    def _stamps(self) -> list[tuple[int, ...]]:
        return [_stamp(file) for file in self._files]


def _stamp(file: Path) -> tuple[int, ...]:
    try:
        status = file.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
