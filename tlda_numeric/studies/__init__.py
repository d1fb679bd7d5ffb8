"""What a user does with a table of real data. The classifiers themselves are in `classifiers`.

`tables` reads it, `evaluation` compares methods on it, and `prediction` classifies new rows.
"""
