"""Translating PO, XLIFF and HTML files in their own formats."""
