"""Metrics with their intervals, and the gate that compares a challenger with the champion."""
