"""Published articles: PDFs, PubMed and the database of case reports."""
