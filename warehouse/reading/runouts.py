"""Which tests stopped unbroken, from whatever in a table says so."""

from collections.abc import Mapping, Sequence

import polars as pl

from cyclewise.warehouse.reading.columns import DESCRIPTOR, ENDINGS, MAPPED, NOTE, Column
from cyclewise.warehouse.reading.numbers import is_blank
from cyclewise.warehouse.reading.problems import Problems, map_option

_UNBROKEN = (
    r"run[-_ ]?outs?|ran out|unbroken|unfailed|intact|surviv(?:ed|al|or)|suspen(?:ded|sion)"
    r"|censored|durchl(?:ä|ae)ufer|dnf|(?:no|not|non|did not|didn't|without)[-_ ]?"
    r"(?:fail(?:ure|ed)?|fractured?|br(?:eak|oken)|ruptured?)"
)
_MENTIONS_RUNOUT = rf"(?i)\b(?:{_UNBROKEN})\b"
_SAYS_RUNOUT = rf"(?i)^\W*(?:(?:{_UNBROKEN})\b[^?]*|(?:r[./]?o|(?:test )?stopped)\W*)$|^(?:>|→|->)$"
_SAYS_FRACTURE = r"(?i)^\W*(?:(?:fail(?:ure|ed)?|fractured?|broken?|ruptured?|cracked|bruch)\b)"
_YES = r"(?i)^(?:true|t|yes|y|x|1(?:[.,]0+)?|ja|wahr|oui|vrai|[✓✔*])\.?$"
_NO = r"(?i)^(?:false|f|no|n|0(?:[.,]0+)?|nein|falsch|non|faux)\.?$"
_BOUND = rf"(?i)^(?:>=?|≥|＞)\s*|\s*(?:\+|→|->|\(?(?:{_UNBROKEN}|r[./]?o)\)?)$"


def without_bounds(lives: pl.Series) -> pl.Series:
    """Lives without the marks of a run-out, such as the sign in >1e7."""
    return lives.str.replace_all(_BOUND, "")


def yes_or_no(cells: pl.Series) -> pl.Series:
    return _either(cells.str.contains(_YES), cells.str.contains(_NO))


def _either(true: pl.Series, false: pl.Series) -> pl.Series:
    return pl.select(pl.when(true).then(True).when(false).then(False)).to_series()


def find_runouts(
    cells: Mapping[str, pl.Series], columns: Sequence[Column], problems: Problems
) -> tuple[pl.Series | None, list[str]]:
    """The run-outs, if anything marks them, and the other columns whose words did."""
    verdicts = {
        c.name: _verdict(c, cells[c.name], problems) for c in columns if c.quantity in ENDINGS
    }
    for column in columns:
        if column.field == "cycles" and (bound := cells[column.name].str.contains(_BOUND)).any():
            verdicts[column.name] = bound.set((~bound).fill_null(True), None)
    # Unless the user has said what a column is, any text may hold the marks.
    texts = [
        cells[c.name] for c in columns if c.quantity in {NOTE, DESCRIPTOR} and c.authority < MAPPED
    ]
    worded = []
    for text in texts:
        if (says := text.str.contains(_SAYS_RUNOUT)).any():
            verdicts[text.name] = says.set((~says).fill_null(True), None)
            worded.append(text.name)
    runout = pl.repeat(False, len(problems.rows), eager=True)
    for verdict in verdicts.values():
        runout = runout | verdict.fill_null(False)
    for name, verdict in verdicts.items():
        cause = "says that the specimen broke, but another cell of the row marks a run-out."
        problems.add_cells(cells[name], runout & ~verdict, cause)
    if not any(column.quantity in ENDINGS for column in columns):
        for text in texts:
            problems.add_cells(
                text,
                text.str.contains(_MENTIONS_RUNOUT) & ~runout,
                "may mark a run-out. If so, start the cell with 'run-out' or put > before the "
                f"life. If not, give {map_option(text.name, NOTE)}.",
            )
    return (runout if verdicts else None), worded


def _verdict(column: Column, cells: pl.Series, problems: Problems) -> pl.Series:
    """True for a run-out, false for a fracture, and null where the cell says nothing."""
    words = _either(cells.str.contains(_SAYS_RUNOUT), cells.str.contains(_SAYS_FRACTURE))
    flags, blank = yes_or_no(cells), is_blank(cells)
    if column.quantity == "status":
        problems.add_cells(
            cells,
            words.is_null() & ~blank,
            f"could mean a run-out or a fracture. Give {map_option(column.name, 'runout')} if "
            f"true or 1 is a run-out, {map_option(column.name, 'fractured')} if it is a fracture, "
            f"or {map_option(column.name, NOTE)} if the column says neither.",
        )
        return words
    if column.quantity == "runout":
        verdict = words.fill_null(flags)
        unread = verdict.is_null() & ~blank
    elif flags.null_count() == len(flags) and not cells.str.contains(r"^\d").any():
        # A column headed Failure may say where the specimen broke.
        verdict = words
        blank_may_be_runout = not (words.any() or blank.all())
        unread = words.is_null() & (
            cells.str.contains(_MENTIONS_RUNOUT) | (blank & blank_may_be_runout)
        )
    else:
        # Here F could stand for false or for failed.
        verdict = words.fill_null(~flags).set(cells.is_in(["F", "f"]).fill_null(False), None)
        unread = verdict.is_null()
    cause = (
        "does not say whether the specimen broke. Write yes or no, or set the column aside with "
    )
    problems.add_cells(cells, unread, f"{cause}{map_option(column.name, NOTE)}.")
    return verdict
