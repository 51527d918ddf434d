"""The share of a life that a load history uses: rainflow counting and Miner's rule."""
