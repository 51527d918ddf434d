"""The HTML report: one file that works offline and prints well."""
