"""Joins finished runs into one, without training."""
