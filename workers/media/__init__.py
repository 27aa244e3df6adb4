"""Video, sound and images: decoding them, and the models that encode them."""
