"""Storing, encoding, recalling and erasing video, sound and images."""
