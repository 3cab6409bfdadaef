"""Stored posts, with their mentions and evidence."""
