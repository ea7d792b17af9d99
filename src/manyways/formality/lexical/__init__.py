"""The lexical formality score of Niu, Martindale and Carpuat (2017)."""
