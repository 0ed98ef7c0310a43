"""Models of series. They read the columns that `features.futures` makes."""
