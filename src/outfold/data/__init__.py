"""Reading files, the table with its roles, its checks, and the simulators."""
