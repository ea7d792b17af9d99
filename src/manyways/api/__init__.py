"""The public functions. One module for each job, so that a light one never imports torch."""
