"""A memory's parts: how they are stored, searched and turned into scores and boxes."""
