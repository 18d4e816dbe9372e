"""Regularised least squares: the read-out of `plus` and of feature functions."""
