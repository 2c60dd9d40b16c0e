"""Delimited text as people save it: records, then the table among them, then its numbers."""
