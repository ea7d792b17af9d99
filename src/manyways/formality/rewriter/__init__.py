"""Rewriting how a German or French sentence addresses its reader, by rule."""

from manyways.formality.rewriter.rewriter import Rewrite, Rewriter, rewriter_for

__all__ = ["Rewrite", "Rewriter", "rewriter_for"]
