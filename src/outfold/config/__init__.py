"""Composes conf/, and builds the objects that it describes. No job lives here."""
