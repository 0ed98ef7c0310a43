"""Shapley values of a run's models, and what follows from them."""
