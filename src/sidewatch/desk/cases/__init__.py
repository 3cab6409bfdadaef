"""From one patient's post to a reviewed case, a line listing and a safety report."""
