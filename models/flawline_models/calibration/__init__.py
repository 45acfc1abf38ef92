"""Setting a detector's thresholds from good material that its fit did not see."""
