"""The inclusion indicators and their Markov random field prior."""
