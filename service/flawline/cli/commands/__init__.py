"""Each module here adds its commands to its own `app`, and imports anything slow inside them, so `--help` is quick."""
