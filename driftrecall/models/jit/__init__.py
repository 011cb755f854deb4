"""What compiled loops need: numba's decorators, its cache, and array types."""
