"""What a user does with a table of real data. The classifiers themselves are in `classifiers`.

`tables` reads it, `evaluation` compares methods on it, `prediction` classifies new rows, and
`planning` forecasts a larger study.
"""
