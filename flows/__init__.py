"""Prefect flows. Each only wires tasks together."""
