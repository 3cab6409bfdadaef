"""Reading and writing tables and spreadsheets."""
