"""Storing, sensing and recalling video, sound and images, at the owner."""
