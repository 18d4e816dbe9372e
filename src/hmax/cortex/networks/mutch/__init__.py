"""Mutch and Lowe's model, which is the preset `fhlib`."""

from .network import Mutch

__all__ = ["Mutch"]
