"""What TMX and XLIFF share."""
