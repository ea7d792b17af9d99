"""What a check shows: a few lines in the terminal, and one page to send on."""
