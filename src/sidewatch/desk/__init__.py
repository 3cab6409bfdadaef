"""What an analyst does, written once for the command line, `Monitor` and the web page."""
