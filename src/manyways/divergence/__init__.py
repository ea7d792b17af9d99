"""The detectors, which score how far a pair differs in meaning and mark the words at fault."""
