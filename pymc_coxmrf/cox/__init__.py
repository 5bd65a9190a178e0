"""The Cox-MRF model of Hermansen et al. (2025)."""
