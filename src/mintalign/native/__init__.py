"""Python functions compiled to machine code that later runs load without importing Numba."""
