"""Plans the fits, runs them, caches them, and cross-fits the score."""
