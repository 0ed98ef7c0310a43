"""Forecasting: its task, panel, models, fusion and predictor. `futures` holds what only contracts need."""
