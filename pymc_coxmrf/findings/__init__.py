"""What a study and its posterior draws say, whichever model made them."""
