"""From corpora to batches: spooled text, then tokenised examples, then a resumable stream."""
