"""Subscriptions, and the messages that are owed to them."""
