"""Runners for one machine with no servers: replay, watch, analyze and filter."""
