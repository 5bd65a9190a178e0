"""The graph among the features."""
