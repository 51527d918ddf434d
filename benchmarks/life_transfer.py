"""Score what a curve gains from its sibling: python benchmarks/life_transfer.py

A trial shows one whole curve of a paper, and none or two fractures of a second that differs in one
condition. The second's other tests are scored. No prior is learned from these papers.
"""

import sys
from collections import defaultdict
from pathlib import Path

import polars as pl
from baselines import fractured
from life_accuracy import scores
from public_data import published

from cyclewise.ml import LifeModel

sys.path.append(str(Path(__file__).parents[1] / "tools"))
from held_out import LOAD, SOURCES, scored_pairs

# So that no paper outweighs the others.
MOST_PAIRS = 2


def main() -> None:
    found, seen = defaultdict(list), defaultdict[tuple[str, str], int](int)
    for dataset, _ in SOURCES.values():
        if (tests := published(dataset)) is None:
            continue
        for kind, first, other in scored_pairs(tests.filter(control="stress")):
            seen[paper := (kind, first["campaign"][0])] += 1
            if seen[paper] > MOST_PAIRS:
                continue
            second = other.with_columns(material=pl.lit(first["material"][0]))
            broken = fractured(second).sort(LOAD, "cycles")
            two = broken[[len(broken) // 4, 3 * len(broken) // 4]]
            unseen = second.filter(~pl.col(LOAD).is_in(two[LOAD].implode()))
            shown = {"first curve": first, "two tests": two, "both": pl.concat([first, two])}
            for name, known in shown.items():
                found[kind, name].append(scores(LifeModel().fit(known), unseen))
    for (kind, name), rows in sorted(found.items()):
        scored = pl.DataFrame(rows, infer_schema_length=None).mean().row(0, named=True)
        means = ", ".join(f"{key} {mean:.3f}" for key, mean in scored.items())
        print(f"{kind}, {name} ({len(rows)} trials): {means}")


if __name__ == "__main__":
    main()
