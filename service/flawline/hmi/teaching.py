"""Teaching from the page: `flawline teach-live`, then a new article in the config, then the switch to it."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from flawline.config import LineConfig
from flawline.config.reading import parse_config, read_config_text
from flawline.errors import LineError
from flawline.ipc.client import ask
from flawline.ipc.messages import ChooseArticle

MAX_NAME = 60
ADOPTION_S = 120.0
COMMAND = (sys.executable, "-m", "flawline", "teach-live", "--json")


@dataclass(frozen=True)
class Lesson:
    article: str
    stage: str = "Starting"
    share: float = 0.0
    outcome: str = ""
    """Empty until it is over."""
    failed: bool = False


class Teacher:
    def __init__(self, config: LineConfig, config_path: Path) -> None:
        self.lesson: Lesson | None = None
        self._config, self._path = config, config_path.absolute()
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()

    def start(self, name: str, metres: float) -> None:
        """Raises LineError for all that can be known to fail before the web passes."""
        name = " ".join(name.split())
        if not (0 < len(name) <= MAX_NAME and name.isprintable()):
            raise LineError(f"An article has a name of 1 to {MAX_NAME} letters. Type one.")
        with self._lock:
            if self.lesson and not self.lesson.outcome:
                raise LineError(f"Article '{self.lesson.article}' is being taught. Wait for it, or cancel it.")
            like, model = ask(self._config).article, self._model_file(name)
            self._addition(name, model, like)
            errors = tempfile.TemporaryFile("w+", dir=self._config.line.data_dir)  # noqa: SIM115
            model.parent.mkdir(exist_ok=True)
            command = [*COMMAND, str(self._path), "-o", str(model), "--metres", str(metres)]
            # If this process is killed, that one ends at its next report of progress.
            self._process = process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
            self.lesson = Lesson(name)

        def see_through() -> None:
            try:
                with errors, process:
                    report = self._follow(process, name)
                    errors.seek(0)
                    if process.wait():
                        raise LineError(_cause(errors.read(), cancelled=self._process is None))
                self.lesson = Lesson(name, "Switching", 1.0)
                self._adopt(name, model, like)
                self.lesson = Lesson(name, outcome=f"Article '{name}' is running. {report}")
            except (LineError, OSError) as error:
                self.lesson = Lesson(name, outcome=f"Teaching '{name}' did not finish. {error}", failed=True)

        threading.Thread(target=see_through, name="teach", daemon=True).start()

    def cancel(self) -> None:
        """Ends the teaching, or clears its outcome."""
        with self._lock:
            if self.lesson and self.lesson.outcome:
                self.lesson = None
            elif process := self._process:
                self._process = None
                process.kill()

    def _model_file(self, name: str) -> Path:
        stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-") or "article"
        names = (f"{stem}{f'-{number}' if number > 1 else ''}.flawline" for number in count(1))
        return next(file for file in (self._config.line.data_dir / "models" / n for n in names) if not file.exists())

    def _addition(self, name: str, model: Path, like: str) -> str:
        """The table to append to the config. The model holds only under the light in which it was taught."""
        text = read_config_text(self._path)
        saved = parse_config(text, self._path)
        if name in saved.catalogue:
            raise LineError(f"There is an article '{name}' already. Choose another name, such as '{name} 2'.")
        if like not in saved.catalogue:
            raise LineError("The line runs none of the config's articles yet. Try again when it does.")
        by_hand = "Teach with `flawline teach-live`, and add the article by hand."
        if not os.access(self._path, os.W_OK):
            raise LineError(f"{self._path} is read-only, so the page cannot add an article. {by_hand}")
        article, folder = saved.catalogue[like], self._path.parent
        lines = [
            f"[articles.{_quoted(name)}]",
            f"detector = {_quoted(str(model.relative_to(folder) if model.is_relative_to(folder) else model))}",
        ]
        if article.hides != saved.inspection.hides:
            lines.append(f"hides = {json.dumps(article.hides)}")
        if article.light != saved.inspection.light:
            lines.append(f"light = {{ {', '.join(f'{_quoted(k)} = {v:g}' for k, v in article.light.items())} }}")
        addition = "\n" * (2 - text.endswith("\n")) + "\n".join(lines) + "\n"
        try:
            parse_config(text + addition, self._path)
        except LineError as error:
            raise LineError(f"{self._path} has its articles in braces, so none can be added. {by_hand}") from error
        return addition

    def _follow(self, process: subprocess.Popen[str], name: str) -> str:
        report = ""
        for row in map(json.loads, process.stdout or ()):
            if "stage" in row:
                self.lesson = Lesson(name, row["stage"], row["share"])
            report = " ".join(row.get("report", ()))
        return report

    def _adopt(self, name: str, model: Path, like: str) -> None:
        try:
            addition = self._addition(name, model, like)
        except LineError as error:
            raise LineError(f"The model is in {model}. {error}") from error
        with self._path.open("a", encoding="utf-8") as file:
            file.write(addition)
        deadline_s, chosen = time.monotonic() + ADOPTION_S, False
        while (now := ask(self._config, timeout_s=10)).article != name:
            if time.monotonic() > deadline_s or (chosen and not now.switching_to):
                raise LineError(f"It is in the config, but '{now.article}' keeps running. {now.config_error}")
            if not chosen and name in now.articles:
                ask(self._config, ChooseArticle(name), timeout_s=10)
                chosen = True
            time.sleep(0.2)


def _quoted(text: str) -> str:
    """JSON's strings are TOML's too."""
    return json.dumps(text, ensure_ascii=False)


def _cause(errors: str, *, cancelled: bool) -> str:
    if cancelled:
        return "It was cancelled."
    _, marked, message = errors.rpartition("flawline: ")
    return message.strip() if marked else "Its process ended early. Check the free memory, and try again."
