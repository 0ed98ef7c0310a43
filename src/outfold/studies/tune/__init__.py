"""Searches settings with Optuna, and checks the winner on rows that the search never saw."""
