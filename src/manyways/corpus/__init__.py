"""Work on whole corpora: writing one back, score files, selection and word alignment."""
