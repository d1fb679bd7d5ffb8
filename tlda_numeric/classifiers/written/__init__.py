"""What `RuleClassifier` needs to run a rule as it is written.

`tlda_theory` generates a rule's code. It computes with the `operators` of a `sample`. `values`
reads what the user has fixed, and `tuning` chooses the rest.
"""
