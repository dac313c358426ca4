"""The page that shows the results, and its figures."""
