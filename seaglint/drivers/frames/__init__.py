"""Readers of videos, images and thermal sequences."""
