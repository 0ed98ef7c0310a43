"""The run folder's format, and the predictor that loads from it."""
