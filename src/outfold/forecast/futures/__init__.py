"""What only futures need: their roles, and features of contracts that expire and succeed each other."""
