"""Array routines that feature steps, models and blenders share."""
