"""From a direction to a threshold, probabilities and an expected accuracy."""
