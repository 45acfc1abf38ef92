"""The worker process: it judges any strip of any camera, and keeps nothing from one to the next."""
