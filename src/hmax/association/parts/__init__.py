"""Matching, voting and pose: from the parts of an image to the examples that they belong to."""
