"""What happens to a post: screen, pseudonymise, analyse and commit."""
