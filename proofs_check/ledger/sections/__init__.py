"""The claims themselves, with one module for each part of the paper or of the results beyond it."""
