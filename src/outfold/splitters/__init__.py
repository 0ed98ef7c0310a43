"""Ways to cut a table into folds, and the rules that every cut must keep."""
