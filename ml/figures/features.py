"""Pictures of what the models rely on: SHAP values, feature subsets and the life surface."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from matplotlib.ticker import MaxNLocator

from cyclewise.ml.figures.canvas import BLUE, COLOURS, MARKERS, Picture, canvas, label, plain
from cyclewise.ml.scoring import SHORTEST_LIFE

MOST_FEATURES = 12


def shap_summary(shap_values: pl.DataFrame, method: str) -> Iterator[Picture]:
    rows = shap_values.filter(method=method, role="source").sort("test_id")
    if rows.is_empty():
        return
    means = rows.group_by("feature").agg(pl.col("shap_value").abs().mean())
    means = means.sort("shap_value", "feature").tail(MOST_FEATURES)
    figure, (bars, swarm) = canvas(
        1, 2, 1.6 + 0.36 * means.height, sharey=True, width_ratios=[1, 2]
    )
    bars.barh([label(name) for name in means["feature"]], means["shap_value"], color=BLUE)
    for place, feature in enumerate(means["feature"]):
        values, shap = rows.filter(feature=feature)["feature_value", "shap_value"].to_numpy().T
        shade = (values - values.min()) / np.ptp(values) if np.ptp(values) else values * 0 + 0.5
        dots = swarm.scatter(shap, place + _swarm(shap), 9, shade, cmap="cividis", vmin=0, vmax=1)
    unit = label(rows["scale"][0])
    bars.set_xlabel(f"mean |SHAP| ({unit})")
    swarm.set_xlabel(f"SHAP value ({unit})")
    figure.colorbar(dots, label="feature value").set_ticks([0, 1], labels=["low", "high"])
    yield Picture(
        f"What {method} relies on in the source",
        "One dot is one test. SHAP describes the model, not the physical cause.",
        figure,
    )


def _swarm(values: np.ndarray) -> np.ndarray:
    """Offsets that stack the points of each narrow bin alternately above and below the line."""
    bins = pl.Series("bin", np.round(40 * (values - values.min()) / (np.ptp(values) or 1)))
    level = bins.to_frame().select(pl.int_range(pl.len()).over("bin")).to_series().to_numpy()
    return 0.8 * ((level + 1) // 2) * (-1.0) ** level / (level.max() + 8)


def shap_dependence(shap_values: pl.DataFrame) -> Iterator[Picture]:
    rows = shap_values.filter(method="ann_1", role="source").sort("test_id")
    slenderness, strain = (rows.filter(feature=f) for f in ("slenderness", "strain_amplitude"))
    if slenderness.is_empty() or strain.is_empty():
        return
    figure, (axis,) = canvas(height=3.4)
    shade = 100 * strain["feature_value"]
    dots = axis.scatter(
        slenderness["feature_value"], slenderness["shap_value"], 18, shade, cmap="cividis"
    )
    axis.set(xlabel=label("slenderness"), ylabel="SHAP value of slenderness (cycles)")
    figure.colorbar(dots, label="strain amplitude (%)")
    yield Picture(
        "How the effect of slenderness depends on strain amplitude",
        "For the one-layer source network, trained on cycles as published.",
        figure,
    )


def subset_curve(feature_subsets: pl.DataFrame) -> Iterator[Picture]:
    rows = feature_subsets.filter(source_split=0).with_columns(size=pl.col("features").list.len())
    if rows.is_empty():
        return
    figure, axes = canvas(1, 2, height=3.6)
    for index, part in enumerate(rows.sort("target", "size").partition_by("target")):
        style = {"color": COLOURS[index % 6], "marker": MARKERS[index % 6], "markersize": 4}
        chosen = part.filter("chosen")
        for axis, metric in zip(axes, ("r2", "rmse"), strict=True):
            axis.plot(
                part["size"], part[metric], label=plain(part["target"][0] or "source"), **style
            )
            axis.scatter(chosen["size"], chosen[metric], 150, "none", edgecolors=style["color"])
    for axis, name in zip(axes, ("cross-validated R²", "RMSE (decades of life)"), strict=True):
        axis.set(xlabel="features in the subset", ylabel=name)
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    yield Picture(
        "The best least-squares subset of each size", "A ring marks where gain stops.", figure
    )


def life_surface(life_surfaces: pl.DataFrame) -> Iterator[Picture]:
    rows = life_surfaces.filter(pl.col("method").is_in(["ann_1", "ann_1_log", "life_model"]))
    for target in rows.sort("target", "method", "slenderness", "strain_amplitude").partition_by(
        "target"
    ):
        strains, slendernesses = (
            target[c].unique().sort() for c in ("strain_amplitude", "slenderness")
        )
        if len(slendernesses) < 2:
            continue
        surfaces = target.partition_by("method")
        figure, axes = canvas(1, len(surfaces), height=3.6, sharey=True)
        levels = np.linspace(0, max(np.ceil(np.log10(target["cycles"].to_numpy().max())), 1), 17)
        for axis, surface in zip(axes, surfaces, strict=True):
            life = np.log10(surface["cycles"].clip(SHORTEST_LIFE).to_numpy())
            grid = (100 * strains, slendernesses)
            filled = axis.contourf(*grid, life.reshape(-1, len(strains)), levels, cmap="cividis")
            outside = surface["extrapolated"].cast(float).to_numpy().reshape(-1, len(strains))
            axis.contourf(*grid, outside, [0.01, 1], colors="none", hatches=["//"]).set_hatchcolor(
                "white"
            )
            axis.set(title=surface["method"][0], xlabel="strain amplitude (%)")
        axes[0].set_ylabel(label("slenderness"))
        figure.colorbar(
            filled, ax=axes, label="life (log10 cycles)", ticks=MaxNLocator(integer=True)
        )
        yield Picture(
            f"Life surface of the transfer models: {target['target'][0]}",
            "Hatching marks strain amplitudes beyond the target's tests. A life under one cycle, "
            "which a network trained on cycles can predict, is drawn as one.",
            figure,
        )
