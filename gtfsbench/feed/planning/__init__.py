"""Summarise a feed or compare two feeds, and write the result as a workbook."""
