"""Hyperdimensional computing: 8192-bit vectors and the kernels that make and search them."""
