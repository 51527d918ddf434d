"""Dagster assets: each is a few lines round one plain function."""
