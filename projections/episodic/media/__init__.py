"""What a scope holds of video, sound and images, and the search over it."""
