"""The likelihood on plain arrays."""
