"""From tables and a graph to the `Study` that a model is built on."""
