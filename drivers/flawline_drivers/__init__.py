"""Cameras, lights and PLCs."""
