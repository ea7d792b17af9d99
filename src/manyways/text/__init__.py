"""Plain text: its syntax, sentences, case, typography, numbers and languages."""
