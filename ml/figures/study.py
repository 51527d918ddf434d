"""Which pictures show which stage of a study."""

from collections.abc import Callable, Iterator

import polars as pl

from cyclewise.ml.figures import accuracy, features
from cyclewise.ml.figures.canvas import Picture


def stage_pictures(stage: str, read: Callable[[str], pl.DataFrame]) -> Iterator[Picture]:
    """`read` gives the study's rows of a result table."""
    match stage:
        case "tuned_models":
            yield from accuracy.source_fit(read("predictions"))
        case "feature_selection":
            yield from features.subset_curve(read("feature_subsets"))
        case "cross_validations":
            yield from accuracy.radar(read("metrics"))
            yield from accuracy.cross_validated_fit(read("metrics"), read("predictions"))
        case "transfer_runs":
            yield from accuracy.leaderboard(read("metrics"))
            yield from accuracy.transfer_curves(read("metrics"))
            yield from accuracy.target_fit(read("metrics"), read("predictions"))
            yield from features.life_surface(read("life_surfaces"))
        case "shap_tables":
            best = accuracy.best_regressor(
                read("metrics").filter(protocol="cv_by_row", role="source")
            )
            for method in filter(None, ("life_model", "ann_1", best)):
                yield from features.shap_summary(read("shap_values"), method)
            yield from features.shap_dependence(read("shap_values"))
