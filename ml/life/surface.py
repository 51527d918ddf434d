"""The surface that a family of materials shares: a curve's three terms from its descriptors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cyclewise.ml.life.descriptors import COLUMN, Descriptors
from cyclewise.ml.life.priors import FAMILIES, TERMS

K = dict(
    lin=0.08,
    s=0.12,
    b=0.04,
    lam=0.2,
    lam2=0.08,
    lam3=0.03,
    inter=0.03,
    miss=0.05,
    gs=0.4,
    gb=0.1,
    hard=0.1,
    lb=0.05,
    lbm=0.03,
    piv=0.1,
    wT=-0.08,
    wTs=0.05,
    wU=0.1,
    wUs=0.06,
    fy=0.08,
    d=0.04,
    lamm=-0.2,
    wS=0.15,
    wSm=0.0,
)


@dataclass(frozen=True)
class Surface:
    """`centre` holds the family's mean scaled descriptors, then its mean log load."""

    family: str
    centre: np.ndarray

    @classmethod
    def around(cls, family: str, curves: Descriptors, pivot: np.ndarray) -> Self:
        values = np.column_stack([curves.numbers, pivot])
        counts = np.maximum(np.isfinite(values).sum(0), 1)
        return cls(
            family, np.nansum(values, 0) / counts + np.where(np.isnan(values).all(0), np.nan, 0)
        )

    @classmethod
    def textbook(cls, family: str) -> Self:
        return cls(family, np.append(np.full(len(COLUMN), np.nan), FAMILIES[family].log_load))

    @property
    def size(self) -> int:
        return (21 if self.family == "buckling" else 15) * 3 + 5

    def design(
        self, curves: Descriptors, pivot: np.ndarray, steepness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the prior mean (curves, terms) and a basis (curves, terms, weights).

        Every weight is a standard normal before any test is seen.
        """
        line = FAMILIES[self.family]
        k = line.steepness
        z = np.nan_to_num(curves.numbers - self.centre[:-1])
        missing = np.isnan(curves.numbers) & np.isfinite(self.centre[:-1])
        c = {name: z[:, i] for name, i in COLUMN.items()}
        one = np.ones(len(z))
        fy, fu = c["yield_strength_mpa"], c["tensile_strength_mpa"]
        both = ~(
            missing[:, COLUMN["yield_strength_mpa"]] | missing[:, COLUMN["tensile_strength_mpa"]]
        )
        hard = (fu - fy) * both * 4
        lam = c["slenderness"] + fy / 3
        T = c["temperature_c"]
        f = [
            K["lin"] * c[n]
            for n in (
                "temperature_c",
                "elongation_pct",
                "load_ratio",
                "strain_ratio",
                "frequency_hz",
                "hold_time_s",
            )
        ]
        f += [K["fy"] * fy, K["fy"] * fu, K["hard"] * hard / 2, K["d"] * c["diameter_mm"]]
        f += [
            K["miss"] * missing[:, COLUMN[n]]
            for n in ("yield_strength_mpa", "tensile_strength_mpa", "load_ratio", "slenderness")
        ]
        mean = np.zeros((len(z), TERMS))
        if self.family == "buckling":
            t = np.tanh(lam / 2) * 2
            f += [
                K["lam"] * lam,
                K["lam2"] * t**2,
                K["lam3"] * t**3,
                K["inter"] * t * fy,
                K["inter"] * t * hard,
                K["inter"] * t * c["diameter_mm"],
            ]
            mean[:, 0] += k * K["lamm"] * lam
        F = np.column_stack(f)
        dp = pivot - self.centre[-1]
        zero = 0 * one
        lev = np.column_stack([one, zero, zero])
        slo = np.column_stack([dp, one, zero])
        ben = np.column_stack([dp**2, 2 * dp, one])
        Fa = np.column_stack([1.0 * one, k * F])
        Fb = np.column_stack([k * K["gs"] * one, k * F * K["s"] / 0.08])
        gb = k * k * (1 if self.family != "stress" else 0.1)
        Fc = np.column_stack([gb * K["gb"] * one, gb * F * K["b"] / 0.08])
        w = np.nan_to_num(curves.numbers - curves.usual_numbers)
        wT, wU = (
            w[:, COLUMN["temperature_c"]],
            w[:, COLUMN["tensile_strength_mpa"]] * (self.family == "stress"),
        )
        local = np.zeros((len(z), TERMS, 5))
        local[:, 0, 0] = steepness * wT * K["wTs"]
        local[:, 0, 1] = steepness * wU * K["wUs"]
        local[:, 2, 2] = steepness**2 * K["lb"]
        local[:, 1, 3] = k * K["piv"] * dp / 0.3 * (self.family == "stress")
        local[:, 1, 4] = steepness * wT * K["wS"]
        mean[:, 0] += (
            line.log_life - k * (pivot - line.log_load) + steepness * (K["wT"] * wT + K["wU"] * wU)
        )
        mean[:, 1] = -k - steepness * wT * K["wSm"]
        mean[:, 2] = steepness**2 * K["lbm"]
        basis = np.concatenate(
            [
                lev[:, :, None] * Fa[:, None],
                slo[:, :, None] * Fb[:, None],
                ben[:, :, None] * Fc[:, None],
                local,
            ],
            2,
        )
        return mean, basis
