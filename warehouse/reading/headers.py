"""What a column's header means, in the field's words and symbols."""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from cyclewise.warehouse.reading.units import UNITS, Unit, find_unit
from cyclewise.warehouse.vocabulary import AMPLITUDES, END, FIELD_TABLE, ID, LIFE, STRAIN, STRESS


@dataclass(frozen=True)
class Quantity:
    """Something a column can hold. `names` and `symbols` match a header with its words joined.

    A symbol can mean other things (N is also nitrogen), so it gives way to a name.
    """

    field: str
    dimension: str | None
    names: str
    symbols: str = ""


def _forms(kind: str, word: str, latin: str) -> dict[str, Quantity]:
    """The other ways to state a strain or a stress, the most direct first."""
    field, either = AMPLITUDES[kind], f"(?:{word}|{latin})"
    return {
        f"{kind}_range": Quantity(
            field, kind, f"{word}(?:r|range)|range{word}|(?:δ|delta){either}"
        ),
        f"{kind}_max": Quantity(field, kind, f"{either}max(?:imum)?|(?:max|maximum|peak){word}"),
        f"{kind}_min": Quantity(f"{kind}_min", kind, f"{either}min(?:imum)?|min(?:imum)?{word}"),
        f"{kind}_mean": Quantity(f"{kind}_mean", kind, f"{either}mean|{word}m|mean{word}"),
        kind: Quantity(field, kind, f"{word}(?:level)?", latin if kind == "stress" else ""),
    }


QUANTITIES = {
    **{
        field.name: Quantity(field.name, field.dimension, field.headers, field.symbols)
        for field in FIELD_TABLE.values()
    },
    **_forms("strain", STRAIN, "et?"),
    **_forms("stress", STRESS, "s"),
    "reversals": Quantity("cycles", "life", f"(?:number|no)?reversals{END}?|2[x*·]?nf?"),
    "log_cycles": Quantity("cycles", "number", f"(?:log|lg)(?:10)?(?:{LIFE}|n)"),
    "fractured": Quantity(
        "fractured", None, "(?:is|has)?(?:fractured?|failed|failure|broken?)(?:flag|y/n|yes/no)?"
    ),
    "status": Quantity("status", None, "status|result|outcome|event|censor(?:ing)?"),
}

_FILLER = re.compile(
    "total|applied|nominal|test|testing|of|to|the|at|fatigue|measurement|experimental|axial"
)
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")

# Columns that say when, by whom or how a test ended. As features they would leak its life.
_NOTE = re.compile(
    r"\b(?:dates?|datum|timestamp|comments?|notes?|remarks?|observations?|operator|technician"
    r"|machine|rig|serial|index|unnamed|tested|valid|validity|duration|elapsed|runtime|started"
    r"|finished|fail\w*|crack\w*|initiation|origin|striations?|life|lives|cycles?|reversals|nf"
    r"|predicted|hysteresis|dissipated|stabili[sz]ed|amplitude|force|kn|run ?outs?)\b"
    r"|^(?!true fracture|fracture toughness).*\bfractur|\b(?:plastic|elastic|inelastic) strain"
    r"|\b(?:stress|strain) range|^δ?[εσ] ?[pe]|^(?:(?:start|end|test|run) )?time(?: h| s| min)?$"
    r"|^(?:(?:test|load|condition|curve) id|yield ratio|dataset|descriptors|trainable)$"
)
_LABEL = re.compile(rf"(?:heat|batch|lot|cast|series|group|reference|ref) ?{ID}?")


@dataclass(frozen=True)
class Meaning:
    """A key of QUANTITIES, or descriptor or note. `strange` is a unit that we do not know."""

    quantity: str
    unit: Unit | None = None
    by_symbol: bool = False
    strange: str | None = None


def plain(header: str) -> str:
    """A header without its case, spacing or choice of Unicode forms."""
    return " ".join(unicodedata.normalize("NFKC", header).lower().split())


def without_brackets(header: str) -> str:
    return _BRACKETS.sub(" ", plain(header)).strip()


def is_note(header: str) -> bool:
    return bool(_NOTE.search(" ".join(_words(header))))


def is_label(header: str) -> bool:
    """Whether the column's numbers only name things, as those of heats do."""
    return bool(_LABEL.fullmatch(" ".join(_words(header)).strip(" .#")))


def field_named(header: str) -> str | None:
    """The field that a column under this header gives."""
    meaning = recognise(header)
    field = QUANTITIES[meaning.quantity].field if meaning else None
    return field if field in FIELD_TABLE else None


@lru_cache(maxsize=4096)
def recognise(header: str) -> Meaning | None:
    """Read a header as a name, then perhaps its symbol, then perhaps its unit."""
    if len(header) > 100:
        return None
    # The last slash may bring the unit, as in σa/MPa.
    meaning = _parse(_words(header)) or _parse(_words(" ".join(header.rsplit("/", 1))))
    if meaning is None:
        meaning = _parse(_words(without_brackets(header)))
        if meaning is None or meaning.by_symbol:
            return None
        if dimension := QUANTITIES[meaning.quantity].dimension:
            # A unit in brackets overrules the one in a field's name, as in temperature_c (K).
            bracket = " ".join(_BRACKETS.findall(header))
            unit = find_unit(dimension, bracket)
            meaning = replace(meaning, unit=unit, strange=None if unit else bracket or header)
    # By convention t is a thickness or a time, F a force, and dB the share of type B inclusions.
    return None if header.strip() in {"t", "F", "dB", "E", "e"} else meaning


def _words(header: str) -> list[str]:
    text = plain(header).replace("∆", "δ").replace("ɛ", "ε")
    return re.findall(r"[^\s_,;:()\[\]{}]+", re.sub(r"(?<![\d.])(?=[%°])", " ", text))


def _parse(words: list[str]) -> Meaning | None:
    for end in range(len(words), 0, -1):
        if named := _named(words[:end]):
            for cut in range(end, len(words) + 1):
                meaning = _with_symbol(named, words[end:cut])
                if meaning and cut == len(words):
                    return meaning
                dimension = QUANTITIES[named.quantity].dimension
                if meaning and dimension and (unit := find_unit(dimension, " ".join(words[cut:]))):
                    return replace(meaning, unit=unit)
    return None


def _with_symbol(named: Meaning, words: list[str]) -> Meaning | None:
    """A symbol after a name repeats it (Cycles N) or sharpens it (Stress σa)."""
    if not words:
        return named
    symbol = _named(words)
    if symbol and symbol.quantity == named.quantity:
        return replace(named, by_symbol=named.by_symbol and symbol.by_symbol)
    if symbol and QUANTITIES[symbol.quantity].field == QUANTITIES[named.quantity].field:
        if named.quantity in {*AMPLITUDES, "cycles"}:
            return Meaning(symbol.quantity)
        return named if symbol.quantity in UNITS else None
    return None


def _named(words: list[str]) -> Meaning | None:
    words = [part for word in words for part in word.split("-")]
    kept = [word for word in words if not _FILLER.fullmatch(word)]
    key = re.sub(r"[.?#']", "", "".join(kept))
    if not key:
        return None
    for name, quantity in QUANTITIES.items():
        if re.fullmatch(quantity.names, key):
            return Meaning(name)
    for name, quantity in QUANTITIES.items():
        # "Type" may be the material, but "Test type" is not.
        if (kept == words or name == "specimen") and re.fullmatch(quantity.symbols, key):
            return Meaning(name, by_symbol=True)
    return None
