import random

import pytest

from flawline.hmi.roll_cache import RollCache
from flawline.quality.reviews import add_review
from tests.service.stored_rolls import Mill, defect


@pytest.mark.parametrize("seed", range(3))
def test_reading_only_the_changes_gives_what_reading_all_gives(tmp_path, seed):
    mill, chance = Mill(tmp_path), random.Random(seed)
    rolls, roll_cache = [mill.add_roll(), mill.add_roll(ended=False)], RollCache(mill.config, mill.path)
    states = {}
    for _ in range(60):
        unsettled = [number for number, state in states.items() if state in ("open", "provisional")]
        standing = [number for number, state in states.items() if state not in ("withdrawn", "merged")]
        match chance.choice(["add", "add", "change", "review"]):
            case "change" if unsettled:
                number = chance.choice(unsettled)
                states[number] = chance.choice(["open", "final", "withdrawn", "merged"])
                row = states[number], chance.choice([0, 500]), chance.choice([0, 100]), number
                change = "state = ?, length_mm = length_mm + ?, along_mm = along_mm - ?"
                mill.execute(f"UPDATE defects SET {change} WHERE id = ?", row)
            case "review" if standing:
                verdict = chance.choice(["confirmed", "rejected", "relabelled"])
                add_review(mill.data_dir, chance.choice(standing), verdict, "hole", "tester", 0.0, ())
            case _:
                state = chance.choice(["provisional", "open", "final"])
                (number,) = mill.add_defects(chance.choice(rolls), [defect(1000 * chance.randrange(1, 9))], state)
                states[number] = state
        with roll_cache.open(roll := chance.choice(rolls)) as (_, kept):
            assert kept.defects.tolist() == mill.assess(roll).defects.tolist()


def test_a_running_roll_is_graded_again_only_when_it_or_the_config_has_changed(tmp_path):
    mill = Mill(tmp_path, articles={"twill": {"number": 1}})
    roll_cache = RollCache(mill.config, mill.path)
    assert roll_cache.present() is None
    mill.add_roll([defect(100)], ended=False)
    assert roll_cache.present() is roll_cache.present()
    mill.save(articles={"twill": {"grading": {"max_points": 0}}})
    assert roll_cache.present().grade == "fail"
    mill.path.write_text("[grading")
    assert roll_cache.present().grade == "fail"
