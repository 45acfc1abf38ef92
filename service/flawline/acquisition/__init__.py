"""The acquisition process: one for each camera. It cuts strips, and keeps each until its outcome is recorded."""
