"""One way to train and to translate with each toolkit that `peers.py` compares."""
