"""Vectors, operators and solvers for a batch of replications. They know nothing of scenarios."""
