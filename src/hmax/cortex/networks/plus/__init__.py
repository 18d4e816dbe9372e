"""`plus`, the default network."""

from .network import Plus

__all__ = ["Plus"]
