"""Reading files, the table with its roles, and its checks."""
