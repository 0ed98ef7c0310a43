"""Targets that are made from a column of prices."""
