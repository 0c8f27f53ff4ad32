"""Figures of merit. Nothing is drawn here."""
