"""The tuned forms of the local features."""
