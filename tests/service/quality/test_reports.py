"""`flawline rolls`, `report` and `export`, and reviews."""

import csv
import json
import subprocess

import pytest

from flawline.errors import LineError
from flawline.quality.report import MAX_PICTURES, MAX_ROWS
from flawline_models.examples import read_examples
from tests.needs import FLAWLINE
from tests.service.quality.commands import flawline, review
from tests.service.stored_rolls import defect, oval_hides, scattered


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_three_formats_agree(mill):
    found = [defect(1200), defect(5300, width_mm=200, label="weft"), defect(8100, length_mm=2500, label="warp")]
    mill.add_roll(found, name="A-17", gaps=[(50e3, 50.5e3)], pictures=2)
    done = subprocess.run([FLAWLINE, "report", "A-17"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Roll A-17: pass. Wrote roll-1.html.\n", "")
    page = (mill.folder / "roll-1.html").read_text()
    assert page.count("data:image/png;base64") == 2
    assert all(text in page for text in (">10.7<", "16 points", "99.5 %", "overload", "4 per m"))
    assert "http" not in page

    report = json.loads(flawline("report", "line.toml", "1", "--json"))
    assert (report["points"], report["points_per_100"], report["inspected_percent"]) == (16, 10.72, 99.5)
    assert report["gaps"] == [{"along_mm": 50e3, "length_mm": 500, "reasons": ["overload"], "unknown_length": False}]
    assert [(row["points"], row["running"]) for row in report["defects"]] == [(1, False), (3, False), (4, True)]
    flawline("report", "line.toml", "-o", "a.CSV")
    as_text = [{key: "" if value is None else str(value) for key, value in row.items()} for row in report["defects"]]
    assert read_csv(mill.folder / "a.CSV") == as_text


def test_a_long_report_shows_the_worst_and_says_so_while_the_data_stay_whole(mill):
    mill.add_roll([*scattered(1500, 100e3), defect(99_000, width_mm=1234.5)], pictures=1200)
    flawline("report", "1")
    page = (mill.folder / "roll-1.html").read_text()
    assert f"the worst {MAX_ROWS:,} of 1,501" in page
    assert "1234.5 ×" in page
    assert page.count("data:image/png") == MAX_PICTURES
    assert len(json.loads(flawline("report", "1", "--json"))["defects"]) == 1501


def test_hides_are_reported_one_by_one(mill):
    mill.add_hides(mill.add_roll([defect(3000, 700, 400, 400)], 6000), oval_hides(3))
    assert flawline("report", "1") == "Roll R-1: by hide (2 A, 1 B). Wrote roll-1.html.\n"
    assert (mill.folder / "roll-1.html").read_text().count("1.51 m²") == 3
    flawline("report", "1", "--hides")
    assert [(row["defects"], row["grade"]) for row in read_csv(mill.folder / "roll-1.csv")] == [
        ("0", "A"),
        ("1", "B"),
        ("0", "A"),
    ]
    report = json.loads(flawline("report", "1", "--json"))
    assert report["defects"][0]["hide"] == report["hides"][1]["id"]
    assert report["points"] is None


def test_peoples_text_stays_text(mill):
    name = "<script>alert(1)</script> [red]Größe"
    mill.add_roll([defect(10, label="=1+1"), defect(20, label='a,"b"<i>')], name=name, article="@cmd")
    assert name in flawline("rolls", "line.toml")
    flawline("report", name)
    page = (mill.folder / "roll-1.html").read_text()
    assert "<script" not in page
    assert "<i>" not in page
    flawline("report", name, "-o", "a.csv")
    rows = read_csv(mill.folder / "a.csv")
    assert [(row["label"], row["article"]) for row in rows] == [("'=1+1", "'@cmd"), ('a,"b"<i>', "'@cmd")]


def test_rolls_are_listed_and_searched(mill):
    for name, article in (("A-1", "twill"), ("B-2", "Köper"), ("B_3", "twill")):
        mill.add_roll(name=name, article=article, ended=name != "B_3")

    def names(*words):
        return [json.loads(row)["name"] for row in flawline("rolls", "line.toml", "--json", *words).splitlines()]

    assert names() == ["A-1", "B-2", "B_3"]
    assert names("--last", "1") == names("--search", "b_") == ["B_3"]
    assert names("--search", "KÖPER") == ["B-2"]
    assert flawline("rolls", "line.toml").rstrip().endswith("pass so far")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["report", "nothing"], "no roll with the name or id 'nothing'"),
        (["report", "9" * 30], "no roll"),
        (["report", "1"], "fits 2 rolls. Name one by its id: id:1, id:2"),
        (["report", "id:1", "-o", "a.pdf"], "End the name in .html"),
        (["report", "id:1", "--hides", "--json"], "--hides is for a .csv"),
        (["export", "line.toml", "crops"], "No reviewed defect"),
        (["export", "line.toml", "data"], "no empty folder"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(mill, words, message):
    mill.add_roll()
    mill.add_roll(name="1")
    with pytest.raises(LineError, match=message):
        flawline(*words)
    assert {path.name for path in mill.folder.iterdir()} == {"line.toml", "data"}


def test_the_grade_follows_the_last_review_and_the_log_keeps_them_all(mill):
    roll = mill.add_roll([defect(100)], 1000, width_mm=3000)
    steps = [("relabelled", " Hole "), ("rejected", ""), ("confirmed", ""), ("relabelled", "oil")]
    seen = []
    for verdict, label in steps:
        review(mill, 1, verdict, label)
        seen.append((mill.assess(roll).points, mill.assess(roll).grade))
    assert seen == [(2, "fail"), (0, "pass"), (2, "fail"), (1, "pass")]
    log = json.loads(flawline("report", "1", "--json"))["reviews"]
    assert [(row["found_label"], row["label"], row["reviewer"]) for row in log] == [
        ("spot", label, "tester") for label in ("hole", "hole", "hole", "oil")
    ]


@pytest.mark.parametrize("label", ["", " ", "Good", "x" * 41, "a\0b"])
def test_a_label_that_is_no_class_is_refused(mill, label):
    mill.add_roll([defect(100)])
    with pytest.raises(LineError):
        review(mill, 1, "relabelled", label)


def test_exported_pictures_are_what_train_reads(mill):
    mill.add_roll([defect(100 * number) for number in range(17)], pictures=17)
    for number in range(1, 6):
        review(mill, number, "confirmed")
    assert "needs more" in flawline("export", "line.toml", "few")
    for number in range(6, 11):
        review(mill, number, "rejected")
        review(mill, number + 5, "relabelled", "../öl")
    assert "needs more" not in flawline("export", "line.toml", "crops")
    labels = [example.label for example in read_examples(mill.folder / "crops")]
    assert labels == ["%2E.%2Föl"] * 5 + ["good"] * 5 + ["spot"] * 5
    with pytest.raises(LineError, match="Article 'satin'"):
        flawline("export", "line.toml", "none", "--article", "satin")
