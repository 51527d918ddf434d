"""The classical evaluation of one curve, from its own tests alone."""
