"""The paper's experiments, claims and report. The rest of the library does not need them."""
