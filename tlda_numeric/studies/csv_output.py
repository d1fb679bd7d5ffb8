"""Results as CSV that is safe to open in a spreadsheet program."""

import re

import pandas as pd


def csv_text(table: pd.DataFrame) -> str:
    """Text that starts like a formula gets a leading quote, so that it is never run."""
    text_columns = table.select_dtypes(exclude="number").columns
    safe = table.assign(**{name: table[name].map(_quoted) for name in text_columns})
    return safe.rename(columns=_quoted).to_csv(index=False, float_format="%.6g")


def _quoted(value: object) -> str:
    text = str(value)
    starts_formula = re.match(r"\s*[-+=@]", text) and not re.fullmatch(r"[-+][\d.]*", text)
    return "'" + text if starts_formula else text
