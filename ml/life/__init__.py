"""The hierarchical model of log life. Its equations are in docs/life-model.md."""

# No life is reported above this many cycles. A life at the ceiling lies under a fatigue limit.
CEILING = 1e12
