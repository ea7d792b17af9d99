"""Ways of scoring how close a pair is in meaning, behind one protocol."""
