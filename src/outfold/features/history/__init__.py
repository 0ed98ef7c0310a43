"""Features of each series' past and each time's cross-section, and what a saved model keeps to make them."""
