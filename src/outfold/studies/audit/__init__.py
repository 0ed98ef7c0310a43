"""Looks for leaks and drift in a table and its config, before a long run."""
