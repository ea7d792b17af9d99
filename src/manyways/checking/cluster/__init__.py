"""Checking on the workers of a Dask cluster. A run without one imports nothing from here."""
