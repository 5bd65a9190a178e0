"""Files to frames and edges. Knows formats, and nothing of survival."""
