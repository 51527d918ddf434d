"""Polars frames in; frames and models out."""
