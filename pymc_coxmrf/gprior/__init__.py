"""The g-prior model of Lee (2004)."""
