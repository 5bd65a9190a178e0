"""What every model shares: reading a PyMC model back, one compiled step, the run and its diagnostics."""
