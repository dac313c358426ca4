"""The table reader: text, Parquet and data frames with a row for each point in each frame."""
