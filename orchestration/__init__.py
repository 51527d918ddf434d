"""Dagster assets, checks, jobs, the sensor and the schedule."""
