"""Searches the seed of a small table's split, and checks on other rows what that was worth."""
