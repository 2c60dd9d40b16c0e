"""Delimited text as people save it: its records, then the table among them."""
