"""Measuring models on a labelled set of pictures. See docs/evaluating.md."""
