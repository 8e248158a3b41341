"""Runs, registered models and their history, kept in MLflow.

Import from the modules themselves: `loading` and `export` stay quick by leaving MLflow unimported.
"""

from moodline.environment import switch_off_telemetry

switch_off_telemetry()
