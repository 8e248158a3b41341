"""Predictions over HTTP, from a model that follows the registry."""
