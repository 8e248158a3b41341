"""Prefect tasks, a module for each stage. They call the library, and say how it went."""
