"""Models. Their libraries are imported only where they run, so a config is cheap to build."""
