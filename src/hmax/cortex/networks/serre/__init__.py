"""The classic model of Serre et al."""

from .network import Serre

__all__ = ["Serre"]
