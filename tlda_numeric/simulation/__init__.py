"""The paper's classifiers, trained on the samplers' draws: `simulate`, and its table of errors."""
