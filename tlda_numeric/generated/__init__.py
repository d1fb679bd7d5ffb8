"""The theory's formulas in NumPy. `python -m tlda_theory.generate` writes them; do not edit."""
