"""The hierarchical model of log life. Its equations are in docs/life-model.md."""
