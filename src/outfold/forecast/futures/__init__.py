"""Features of series at an origin. None looks past it, except at what is known in advance."""
