"""The demo: a real line, run as a user would run it, on a simulated or replayed web."""
