"""Simulated tables, to try the product without a file."""
