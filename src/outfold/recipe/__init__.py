"""Composes conf/, and turns it into objects. No config goes below this package."""
