"""The moves of the g-prior sampler."""
