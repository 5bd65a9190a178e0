"""The moves of the Cox-MRF sampler."""
