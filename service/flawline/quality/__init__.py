"""What a quality manager asks of a roll: its grade, repeats, cut plan, hides, reviews and reports."""
