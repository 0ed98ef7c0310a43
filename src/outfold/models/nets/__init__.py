"""All that imports torch: the architectures, and the one loop that trains them. `networks` calls it."""
