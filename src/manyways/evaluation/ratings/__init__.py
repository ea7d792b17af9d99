"""People's ratings of formality difference and meaning preservation."""
