"""From a form to its estimator: a form with the same limit, in things that a sample shows.

`rewriting` takes out the true means with `means`, and then each true covariance with `held_out`.
`steps` prints that. `program` turns a rule's estimators into the code that `RuleClassifier` runs.
"""
