"""Who may use the web page: accounts, their sessions and tokens, and attempts to sign in."""
