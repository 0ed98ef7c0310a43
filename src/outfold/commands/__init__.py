"""One thin module for each command. Nothing else prints."""
