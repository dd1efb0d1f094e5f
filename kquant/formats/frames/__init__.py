"""Gathers the frames of an animation from images, pipes and videos, and retimes them."""
