"""Finds the dependence between rows that no role names, and that would let shuffled folds flatter a score.

`find.find_dependence` is the way in. It reads values, never column names, and fits no model.
"""
