"""Features that keep a target and hide sensitive attributes. This is not differential privacy."""

from pearlkit.hiding.transformer import Hider

__all__ = ["Hider"]
