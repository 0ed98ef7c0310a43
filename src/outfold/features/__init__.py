"""Feature steps. Each is fitted on a fold's training rows, and then transforms any rows."""
