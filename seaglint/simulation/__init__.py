"""Scenes with known truth. The same seed and options give the same scene."""
