"""The command line, run in this process and in the present folder."""

import json

from typer.testing import CliRunner

from flawline.cli.main import build_app
from flawline.quality.reviews import add_review
from flawline_models.core.shapes import SHAPES
from tests.service.stored_rolls import STARTED_AT


def flawline(*words):
    return CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False).stdout


def json_report(roll=1):
    return json.loads(flawline("report", f"id:{roll}", "--json"))


def html_report(mill, roll=1):
    flawline("report", f"id:{roll}")
    return (mill.folder / f"roll-{roll}.html").read_text("utf-8")


def review(mill, number, verdict, label="", wall_s=STARTED_AT):
    add_review(mill.data_dir, number, verdict, label, "tester", wall_s, SHAPES)
