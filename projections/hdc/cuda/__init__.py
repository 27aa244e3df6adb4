"""The kernels on an NVIDIA GPU, through cupy."""
