"""Where the material lies in a strip, and whether it can be judged."""
