"""What all kernels are built from. Kernels are numba on plain arrays, and know nothing of PyMC."""
