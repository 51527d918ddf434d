"""`LifeModel`: a hierarchical model of fatigue strength at a life. See docs/life-model.md."""

# Lives are reported between these numbers of cycles. One at the floor is a failure in the first
# pull, and one at the ceiling lies under a fatigue limit, or as good as.
FLOOR = 0.25
CEILING = 1e12
