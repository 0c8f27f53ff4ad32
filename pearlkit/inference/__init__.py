"""Intervals from a release: regressions, and replicate tables for any other statistic."""
