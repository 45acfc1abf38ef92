"""What calibration tells the user."""

from flawline_models.calibration.report import calibration_report


def report(**changes):
    return " ".join(calibration_report(**{"area_m2": 2, "enough_m2": 0.25, "budget": 10, "alarms": 0} | changes))


def test_the_rate_is_called_an_extrapolation_only_below_the_area_of_one_false_alarm():
    assert "extrapolation" in report(area_m2=9) and "extrapolation" not in report(area_m2=11)


def test_alarms_on_good_material_are_given_as_a_rate():
    assert "raised 3 alarms" in report(alarms=3) and "about 150 per 100 m²" in report(alarms=3)


def test_it_says_how_much_material_is_enough():
    assert "Give 0.25 m² or more" in report(area_m2=0.1) and "enough material" in report(area_m2=0.25)


def test_a_papers_threshold_claims_no_budget():
    assert "by the paper's rule" in report(budget=None) and "per 100 m²" not in report(budget=None)
