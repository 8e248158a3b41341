"""Scoring a folder unattended, and noticing when new texts are unlike those that a model knows."""
