"""Jalali et al.'s read-out: the co-occurrence encoder and its classifier."""
