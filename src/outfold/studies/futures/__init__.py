"""The four analyses of a table of contracts."""
