"""Signals, their triage, and what the detector remembers."""
