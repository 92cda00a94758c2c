"""`bellpull users import`: a file is read as rows, sent in batches, and what is refused is written out."""
