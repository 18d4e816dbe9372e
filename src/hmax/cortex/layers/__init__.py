"""The equations that the models share, one module for each."""
