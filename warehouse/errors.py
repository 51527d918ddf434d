"""The error that the warehouse raises when the input, not the code, is at fault."""


class WarehouseError(Exception):
    """A request was refused and nothing changed. The message says why, in a user's words."""
