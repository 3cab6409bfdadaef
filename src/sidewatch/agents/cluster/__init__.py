"""The Faust app and its agents, and the collector and leader beside them."""
