"""Models of series. They read `arrays.SeriesArrays`, and give (rows, targets × steps) log changes."""
