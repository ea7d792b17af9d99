"""Mapping a function over batches, in this process or on the workers of a Dask cluster."""
