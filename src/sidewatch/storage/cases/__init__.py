"""Cases, which are personal reports of a reaction or a situation, and their reviews."""
