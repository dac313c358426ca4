"""The forecaster with an exact search of the past in NumPy: the yardstick for the memory."""
