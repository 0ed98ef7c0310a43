"""Pages that show a run or a study. They only read."""
