"""The workspace, its database, and the way tests get in and results get out."""
