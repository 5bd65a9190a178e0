"""The baseline hazard and the likelihood."""
