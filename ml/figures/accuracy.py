"""Pictures of how well the methods predict. Each takes rows of `metrics` or `predictions`."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.ticker import PercentFormatter

from cyclewise.ml.effort import HEADLINE_FRACTION
from cyclewise.ml.figures.canvas import (
    BLUE,
    COLOURS,
    GREY,
    MARKERS,
    ROLES,
    VERMILION,
    Picture,
    canvas,
    log_ticks,
    plain,
)
from cyclewise.ml.methods import METHOD_NAMES, get_method
from cyclewise.ml.scoring import SHORTEST_LIFE

HELD_OUT = (pl.col("subset") == "test") & (pl.col("scale") == "log10")
HEADLINE = (pl.col("protocol") == "by_condition") & (pl.col("target_fraction") == HEADLINE_FRACTION)


def leaderboard(metrics: pl.DataFrame) -> Iterator[Picture]:
    rows = metrics.filter(HELD_OUT, HEADLINE).with_columns(factor=10 ** pl.col("rmse"))
    if rows.is_empty():
        return
    factor = pl.col("factor")
    spread = rows.group_by("method", "role").agg(
        middle=factor.median(),
        low=factor.quantile(0.1, "linear"),
        high=factor.quantile(0.9, "linear"),
    )
    order = spread.filter(role="transfer").sort("middle", descending=True)["method"].to_list()
    figure, (axis,) = canvas(height=1.6 + 0.3 * len(order))
    for shift, (role, style) in zip((0.15, -0.15), ROLES.items(), strict=True):
        part = spread.filter(role=role)
        places = [order.index(method) + shift for method in part["method"]]
        bars = [part["middle"] - part["low"], part["high"] - part["middle"]]
        axis.errorbar(part["middle"], places, xerr=bars, linestyle="none", **style)
    axis.set(xscale="log", xlim=(1, min(spread["high"].to_numpy().max() * 1.1, 1000)))
    axis.set_xlabel("typical error, as a factor on life (10 to the RMSE of log life)")
    axis.set_yticks(range(len(order)), order)
    axis.set_ylim(-0.6, len(order) - 0.4)
    log_ticks(axis.xaxis)
    figure.legend(loc="outside lower center", ncols=2)
    yield Picture(
        "Error on unseen conditions, after learning from 30% of the target's",
        "Marks are medians over the splits; bars run from the 10th to the 90th percentile.",
        figure,
    )


def radar(metrics: pl.DataFrame) -> Iterator[Picture]:
    rows = metrics.filter(HELD_OUT, protocol="cv_by_row", role="source")
    if rows.is_empty():
        return
    names = {"r2": "R²", "rmse": "RMSE", "mae": "MAE", "pcc": "PCC"}
    means = rows.group_by("feature_set", "method").agg(pl.col(*names).mean()).fill_null(0)
    sets = means.sort("feature_set", "method").partition_by("feature_set")
    figure, axes = canvas(1, len(sets), height=4.4, subplot_kw={"polar": True})
    angles = np.linspace(0, 2 * np.pi, len(names) + 1) + np.pi / 4
    signs = np.array([1, -1, -1, 1])
    merit = means.select(*names).to_numpy() * signs
    worst, best = merit.min(0), merit.max(0)
    spokes = [
        f"{name}\n{low:.2f} to {high:.2f}"
        for name, low, high in zip(names.values(), worst * signs, best * signs, strict=True)
    ]
    for axis, part in zip(axes, sets, strict=True):
        for index, (_, method, *scores) in enumerate(part.iter_rows()):
            radii = 0.25 + 0.75 * (np.array(scores) * signs - worst) / np.maximum(
                best - worst, 1e-9
            )
            style = {"color": COLOURS[index % 6], "marker": MARKERS[index % 6], "label": method}
            axis.plot(angles, [*radii, radii[0]], **style)
        axis.set_xticks(angles[:-1], spokes)
        axis.tick_params(pad=6, labelsize=9)
        axis.spines["polar"].set_visible(False)
        axis.set(yticks=[], ylim=(0, 1.15), title=f"{part['feature_set'][0]} features")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    yield Picture(
        "The regressors on the source, by repeated cross-validation",
        "Each spoke runs from the worst model, inside, to the best. Errors are in decades of life. "
        "Folds are by row and settings were chosen on these tests, so the scores are optimistic.",
        figure,
    )


def transfer_curves(metrics: pl.DataFrame) -> Iterator[Picture]:
    """The best regressor's R², as Wang et al. draw it, and the life model's error."""
    sweep = metrics.filter(HELD_OUT, pl.col("target_fraction").is_not_null(), source_split=0)
    for rows in sweep.sort("target").partition_by("target"):
        panels = [("life_model", "by_condition", "rmse")]
        if best := best_regressor(rows.filter(role="transfer")):
            panels += [(best, "by_condition", "r2"), (best, "by_row", "r2")]
        figure, axes = canvas(1, len(panels), height=3.5)
        for axis, (method, protocol, metric) in zip(axes, panels, strict=True):
            value = pl.col(metric)
            for role, style in ROLES.items():
                points = (
                    rows.filter(value.is_not_null(), method=method, protocol=protocol, role=role)
                    .group_by("target_fraction")
                    .agg(middle=value.median(), low=value.quantile(0.25), high=value.quantile(0.75))
                    .sort("target_fraction")
                )
                x, middle, low, high = points.to_numpy().T
                axis.plot(x, middle, markersize=4, **style)
                axis.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
            axis.set_title(f"{method}, {protocol.replace('_', ' ')}", fontsize=10)
            axis.set(xlabel="share of the target learned from", xlim=(-0.03, 0.93))
            axis.set_ylabel("R² of log life" if metric == "r2" else "RMSE (decades of life)")
            axis.set_ylim((-1, 1.02) if metric == "r2" else (0, None))
            axis.xaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        yield Picture(
            f"Transfer sweep: {rows['target'][0]}",
            "Medians and quartiles over the splits. R² below -1 is off the scale; it falls that "
            "low when only one or two conditions are left to score.",
            figure,
        )


def best_regressor(metrics: pl.DataFrame) -> str | None:
    """The regressor with the least error, each step of a sweep counting the same."""
    regressors = [name for name in METHOD_NAMES if get_method(name).selects_features]
    steps = metrics.filter(HELD_OUT, pl.col("method").is_in(regressors)).group_by(
        "method", "protocol", "target_fraction"
    )
    errors = steps.agg(pl.col("rmse").mean()).group_by("method").agg(pl.col("rmse").mean())
    return errors.sort("rmse", "method")["method"][0] if errors.height else None


def source_fit(predictions: pl.DataFrame) -> Iterator[Picture]:
    rows = predictions.filter(
        role="source", protocol="by_condition", source_split=0, feature_set="all"
    )
    methods = [m for m in ("ann_1", "ann_2", "life_model") if m in rows["method"]]
    panels = {method: rows.filter(method=method) for method in methods}
    yield from _agreement("Source models on their 85/15 split", panels)


def cross_validated_fit(metrics: pl.DataFrame, predictions: pl.DataFrame) -> Iterator[Picture]:
    chosen = (pl.col("protocol") == "cv_by_row") & (pl.col("role") == "source")
    if best := best_regressor(metrics.filter(chosen)):
        sets = (
            predictions.filter(chosen, method=best).sort("feature_set").partition_by("feature_set")
        )
        panels = {f"{best}, {rows['feature_set'][0]} features": rows for rows in sets}
        yield from _agreement("The best regressor on the source, cross-validated by row", panels)


def target_fit(metrics: pl.DataFrame, predictions: pl.DataFrame) -> Iterator[Picture]:
    held_out = predictions.filter(
        pl.col("target_fraction").is_not_null(), subset="test", source_split=0
    )
    rows = held_out.filter(HEADLINE)
    shown = (("ann_1", "baseline"), ("ann_1", "transfer"), ("life_model", "transfer"))
    panels = {f"{method}, {role}": rows.filter(method=method, role=role) for method, role in shown}
    yield from _agreement("Unseen target conditions, after learning from 30%", panels)
    if best := best_regressor(metrics.filter(role="transfer")):
        rows = held_out.filter(method=best, role="transfer", protocol="by_row")
        panels = {f"{best}, {f:.0%}": rows.filter(target_fraction=f) for f in (0.0, 0.3, 0.6)}
        yield from _agreement("Unseen target rows, by the share of the target pooled", panels)


def _agreement(title: str, panels: dict[str, pl.DataFrame]) -> Iterator[Picture]:
    panels = {name: rows.filter(~pl.col("runout")) for name, rows in panels.items() if rows.height}
    if not panels:
        return
    figure, axes = canvas(2, len(panels), height=5, sharex=True, sharey="row", height_ratios=[2, 1])
    guess = pl.col("cycles_predicted")
    predicted = pl.when(guess > 0).then(guess).otherwise(SHORTEST_LIFE).log10()
    for top, bottom, (name, rows) in zip(*axes.reshape(2, -1), panels.items(), strict=True):
        points = rows.group_by("subset", "test_id").agg(
            measured=pl.col("cycles").first().log10(), mean=predicted.mean(), sd=predicted.std()
        )
        for subset, colour, marker in (("train", VERMILION, "."), ("test", BLUE, "o")):
            x, y, sd = points.filter(subset=subset).fill_null(0)[:, 2:].to_numpy().T
            style = {"fmt": marker, "color": colour, "markersize": 3.5, "elinewidth": 0.6}
            if len(x):
                top.errorbar(
                    x, y, sd, label={"train": "learned", "test": "held out"}[subset], **style
                )
                bottom.errorbar(x, y - x, sd, **style)
        middle = float(points["measured"].to_numpy().mean())
        top.axline((middle, middle), slope=1, color=GREY, linewidth=1)
        bottom.axhline(0, color=GREY, linewidth=1)
        top.set_title(plain(name), fontsize=10)
        bottom.set_xlabel("measured life (log10 cycles)")
    axes[0].set_ylabel("predicted life (log10 cycles)")
    axes[0].legend(fontsize=9)
    axes[len(panels)].set_ylabel("residual (decades)")
    yield Picture(
        title,
        "Points above the line are unsafe. Where a test was predicted in several splits, the point "
        "is the mean and the bar one standard deviation. A life of zero or less is "
        "drawn as 1 cycle.",
        figure,
    )
