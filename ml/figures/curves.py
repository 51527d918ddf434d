"""Pictures of an engineer's answers: a life curve, and damage over time."""

import numpy as np
import polars as pl

from cyclewise.ml.figures.canvas import BLUE, GREY, VERMILION, Picture, canvas, label, log_ticks
from cyclewise.ml.life.temperatures import SAME_LEVEL_C

# It starts at the cycles that the specimen reached.
_ARROW = [(0, 0), (0.7, 0), (0.7, 0.15), (1, 0), (0.7, -0.15), (0.7, 0), (0, 0)]


def curve_picture(
    title: str,
    lives: pl.DataFrame,
    condition: pl.DataFrame,
    tests: pl.DataFrame,
    level: float,
    design: tuple[float, float],
) -> Picture:
    """`lives` starts with the load. `design` is the survival and the confidence."""
    load = lives.columns[0]
    is_strain = load == "strain_amplitude"
    figure, (axis,) = canvas(height=4.8)
    y = lives[load]
    band = {"color": BLUE, "alpha": 0.18, "linewidth": 0, "label": f"{level:.0%} of specimens"}
    axis.fill_betweenx(y, lives["cycles_lower"], lives["cycles_upper"], **band)
    axis.plot(lives["cycles_median"], y, color=BLUE, label="median")
    name = f"design: {100 * design[0]:g}% survival, {100 * design[1]:g}% confidence"
    axis.plot(lives["cycles_design"], y, "--", color=VERMILION, label=name)

    stated = condition.drop("material", "campaign").row(0, named=True)
    same = pl.all_horizontal(
        pl.col(k).is_null()
        | (
            pl.col(k).is_between(v - SAME_LEVEL_C, v + SAME_LEVEL_C)
            if k == "temperature_c" and v is not None
            else pl.col(k).eq_missing(v)
        )
        for k, v in stated.items()
    )
    for part, colour, kind in ((~same, "#aaaaaa", "other conditions"), (same, "black", None)):
        broken, unbroken = (tests.filter(part, runout=flag) for flag in (False, True))
        if broken.height:
            axis.plot(
                broken["cycles"],
                broken[load],
                "o",
                color=colour,
                markersize=4.5,
                label=kind or "fractures",
            )
        if unbroken.height:
            arrow = {"marker": _ARROW, "markersize": 32, "linestyle": "none", "color": colour}
            axis.plot(
                unbroken["cycles"], unbroken[load], **arrow, label=None if kind else "run-outs"
            )
    if lives["extrapolated"].any():
        shade = {
            "facecolor": "none",
            "edgecolor": "#bbbbbb",
            "hatch": "//",
            "linewidth": 0,
            "zorder": 0,
        }
        across = axis.get_yaxis_transform()
        axis.fill_betweenx(
            y,
            0,
            1,
            lives["extrapolated"].to_numpy(),
            transform=across,
            label="extrapolated",
            **shade,
        )
    axis.set(xscale="log", yscale="log", xlabel="life (cycles)", ylim=(y[0], y[-1]))
    axis.set_ylabel("strain amplitude (%)" if is_strain else label(load))
    log_ticks(axis.xaxis)
    log_ticks(axis.yaxis, 100 if is_strain else 1)
    figure.legend(loc="outside lower center", ncols=3, fontsize=9, handletextpad=1.4)
    caption = (
        "Arrows are run-outs, whose life is at least that shown. Grey tests had other conditions."
    )
    return Picture(title, caption, figure)


def damage_picture(title: str, over_time: pl.DataFrame, axis_name: str) -> Picture:
    """`over_time` has the running sums, beside a column of the given name."""
    shown = over_time[np.unique(np.linspace(0, over_time.height - 1, 4000).astype(int))]
    figure, (axis,) = canvas()
    x = shown[axis_name]
    band = {"color": BLUE, "alpha": 0.18, "linewidth": 0, "label": "interval", "step": "post"}
    axis.fill_between(x, shown["damage_lower"], shown["damage_upper"], **band)
    axis.step(x, shown["damage_median"], where="post", color=BLUE, label="median")
    axis.step(x, shown["damage_design"], "--", where="post", color=VERMILION, label="design")
    if shown["damage_upper"][-1] > 0.5:
        axis.axhline(1, color=GREY, linewidth=1, label="failure")
    axis.set(
        xlabel="time, in the history's own unit" if axis_name == "time" else axis_name,
        ylabel="share of life used (Miner's sum)",
        ylim=(0, None),
    )
    figure.legend(loc="outside lower center", ncols=4)
    return Picture(title, "Each cycle counts from the sample at which it ends.", figure)
