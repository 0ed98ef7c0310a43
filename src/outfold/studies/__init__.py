"""Work that is built on runs or tables: comparing, tuning, auditing and explaining."""
