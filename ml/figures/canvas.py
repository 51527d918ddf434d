"""The look that all pictures share."""

import base64
import io
import textwrap
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#666666"
MARKERS = "osD^vP"
ROLES: dict[str, dict[str, Any]] = {
    "transfer": {"label": "with the source", "color": BLUE, "marker": "o"},
    "baseline": {"label": "target's tests alone", "color": VERMILION, "marker": "s"},
}

_LABELS = {
    "strain_amplitude": "strain amplitude",
    "stress_amplitude_mpa": "stress amplitude (MPa)",
    "yield_strength_mpa": "yield strength (MPa)",
    "tensile_strength_mpa": "tensile strength (MPa)",
    "yield_ratio": "fy / fu",
    "diameter_mm": "diameter (mm)",
    "slenderness": "slenderness (L/d)",
    "temperature_c": "temperature (°C)",
    "elongation_pct": "elongation (%)",
    "cycles": "cycles",
    "log10": "decades of life",
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    figure: Figure

    def render(self, simulated: bool, file_format: str = "png") -> bytes:
        """The mark of simulated data is part of the image, so that it survives copying."""
        heading = ("SIMULATED DATA. " if simulated else "") + self.title
        self.figure.suptitle(plain(textwrap.fill(heading, 85)), fontsize=11, fontweight="bold")
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            self.figure.savefig(buffer, format=file_format, dpi=110)
        return buffer.getvalue()

    def data_url(self, simulated: bool) -> str:
        return "data:image/png;base64," + base64.b64encode(self.render(simulated)).decode()


def canvas(
    rows: int = 1, columns: int = 1, height: float = 4, **options: Any
) -> tuple[Figure, Any]:
    """A figure of the report's width, and a flat array of its axes."""
    figure = Figure((8.5, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for axis in axes:
        axis.grid(alpha=0.25)
        axis.set_axisbelow(True)
    return figure, axes


def label(name: str) -> str:
    return _LABELS.get(name, plain(textwrap.shorten(name, 40, placeholder="…")))


def plain(text: str) -> str:
    """Matplotlib reads text between dollar signs as a formula."""
    return text.replace("$", r"\$")


def log_ticks(axis: Axis, scale: float = 1) -> None:
    """Label a logarithmic axis in plain numbers, more densely the shorter it is."""
    low, high = axis.get_view_interval()
    steps = (
        (1,)
        if high / low > 200
        else (1, 2, 5)
        if high / low > 6
        else (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)
    )
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_minor_formatter(NullFormatter())

    def written(value: float, _: int) -> str:
        if high * scale < 1e5:
            return f"{value * scale:g}"
        return np.format_float_scientific(value * scale, 1, trim="-", exp_digits=1).replace("+", "")

    axis.set_major_formatter(FuncFormatter(written))
