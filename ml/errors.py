"""The error that the models raise when the question, not the code, is at fault."""

import difflib
from collections.abc import Iterable


class ModelError(ValueError):
    """The tests or settings cannot give an answer. The message says why, in a user's words."""


class OutdatedModel(ModelError):
    """A stored model has an earlier format. Its tests can still be read, and fitted again."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The end of an error message: the names that hold, or are close to, a wrong one."""
    by_case = {name.casefold(): name for name in known}
    close = [key for key in by_case if wrong.casefold() in key][:5]
    close = close or difflib.get_close_matches(wrong.casefold(), by_case, cutoff=0.5)
    return f" (did you mean {' or '.join(repr(by_case[key]) for key in close)}?)" if close else ""
