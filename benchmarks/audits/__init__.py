"""Empirical audits: attacks on neighbouring inputs, whose success bounds the privacy loss below."""
