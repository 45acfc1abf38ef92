"""Teaching from the page: `flawline teach-live`, then a new article in the config, then the switch to it."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from flawline.config import LineConfig, load_config
from flawline.config.writing import add_article, inline_table
from flawline.errors import LineError
from flawline.ipc.client import ask
from flawline.ipc.messages import ChooseArticle

MAX_NAME = 60
ADOPTION_S = 120.0
COMMAND = (sys.executable, "-m", "flawline", "teach-live", "--json")


@dataclass(frozen=True)
class TeachingStatus:
    article: str
    stage: str = "Starting"
    share: float = 0.0
    outcome: str = ""
    """Empty until it is over."""
    failed: bool = False


class TeachingJob:
    def __init__(self, config: LineConfig, config_path: Path) -> None:
        self.status: TeachingStatus | None = None
        self._config, self._path = config, config_path.absolute()
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    def start(self, name: str, metres: float) -> None:
        """Raises LineError for all that can be known to fail before the web passes."""
        name = " ".join(name.split())
        if not (0 < len(name) <= MAX_NAME and name.isprintable()):
            raise LineError(f"An article has a name of 1 to {MAX_NAME} letters. Type one.")
        with self._lock:
            if self.status and not self.status.outcome:
                raise LineError(f"Article '{self.status.article}' is being taught. Wait for it, or cancel it.")
            like, model = ask(self._config).article, self._model_file(name)
            self._with_article(name, model, like)
            model.parent.mkdir(exist_ok=True)
            command = [*COMMAND, str(self._path), "-o", str(model), "--metres", str(metres)]
            # If this process is killed, that one ends at its next report of progress.
            self._process = process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            self.status = TeachingStatus(name)

        def finish() -> None:
            try:
                with process:
                    report = self._follow(process, name)
                self.status = TeachingStatus(name, "Switching", 1.0)
                self._adopt(name, model, like)
                self.status = TeachingStatus(name, outcome=f"Article '{name}' is running. {report}")
            except (LineError, OSError) as error:
                self.status = TeachingStatus(name, outcome=f"Teaching '{name}' did not finish. {error}", failed=True)

        threading.Thread(target=finish, name="teach", daemon=True).start()

    def cancel(self) -> None:
        """Ends the teaching, or clears its outcome."""
        with self._lock:
            if self.status and self.status.outcome:
                self.status = None
            elif process := self._process:
                self._process = None
                process.kill()

    def _model_file(self, name: str) -> Path:
        stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-") or "article"
        names = (f"{stem}{f'-{number}' if number > 1 else ''}.flawline" for number in count(1))
        return next(file for file in (self._config.line.data_dir / "models" / n for n in names) if not file.exists())

    def _with_article(self, name: str, model: Path, like: str) -> bytes:
        """The config file with the article added. The model holds only under the light in which it was taught."""
        saved = load_config(self._path)
        if name in saved.catalogue:
            raise LineError(f"There is an article '{name}' already. Choose another name, such as '{name} 2'.")
        if like not in saved.catalogue:
            raise LineError("The line runs none of the config's articles yet. Try again when it does.")
        if not os.access(self._path, os.W_OK):
            raise LineError(
                f"{self._path} is read-only, so the page cannot add an article. "
                "Teach with `flawline teach-live`, and add the article by hand."
            )
        running, folder = saved.catalogue[like], self._path.parent
        keys: dict[str, object] = {
            "detector": str(model.relative_to(folder) if model.is_relative_to(folder) else model)
        }
        if running.hides != saved.inspection.hides:
            keys["hides"] = running.hides
        if running.light != saved.inspection.light:
            keys["light"] = inline_table(running.light)
        return add_article(self._path.read_bytes(), name, keys)

    def _follow(self, process: subprocess.Popen[str], name: str) -> str:
        """Show the process's progress to its end, and give its report. Raises LineError if it fails."""
        row = {}
        for row in map(json.loads, process.stdout or ()):
            if "stage" in row:
                self.status = TeachingStatus(name, row["stage"], row["share"])
        if not process.wait():
            return " ".join(row["report"])
        if self._process is None:
            raise LineError("It was cancelled.")
        raise LineError(row.get("error", "Its process ended early. Check the free memory, and try again."))

    def _adopt(self, name: str, model: Path, like: str) -> None:
        try:
            content = self._with_article(name, model, like)
        except LineError as error:
            raise LineError(f"The model is in {model}. {error}") from error
        # In place, since a container may have the file alone mounted. It only grows, so it is never left empty.
        with self._path.open("r+b") as file:
            file.write(content)
            file.truncate()
            os.fsync(file)
        deadline_s, chosen = time.monotonic() + ADOPTION_S, False
        while (now := ask(self._config, timeout_s=10)).article != name:
            if time.monotonic() > deadline_s or (chosen and not now.switching_to):
                raise LineError(f"It is in the config, but '{now.article}' keeps running. {now.config_error}")
            if not chosen and name in now.articles:
                ask(self._config, ChooseArticle(name), timeout_s=10)
                chosen = True
            time.sleep(0.2)
