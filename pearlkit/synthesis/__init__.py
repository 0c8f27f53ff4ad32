"""Differentially private synthetic tables and images."""

from pearlkit.synthesis.synthesizer import Synthesizer

__all__ = ["Synthesizer"]
