"""The win predictor: from replays to who is winning. The rest of the library does not need it."""
