"""The error that the models raise when the question, not the code, is at fault."""


class ModelError(ValueError):
    """The tests or settings cannot give an answer. The message says why, in a user's words."""
