"""The options with which `evaluate`, `predict` and `plan` read a table."""

import re
from pathlib import Path
from typing import Annotated

import typer

import tlda


def _column(help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="COLUMN", help=help)


def _name(help: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="NAME", help=help)


Label = Annotated[str, _column("The column of the two classes.")]
Site = Annotated[str, _column("The column of sites.")]
Subject = Annotated[str | None, _column("Whose row it is. By default a recurring identifier.")]
Ignore = Annotated[list[str] | None, _column("A column that is not a feature; may be repeated.")]
Keep = Annotated[list[str] | None, _column("A feature to take as it stands; may be repeated.")]
Category = Annotated[list[str] | None, _column("A feature of categories; may be repeated.")]
Missing = Annotated[
    list[str] | None,
    typer.Option(metavar="CODE", help="A code for a missing value, such as -999; may be repeated."),
]
SubjectScope = Annotated[
    str | None,
    typer.Option(metavar="site|study", help="Where a subject's number stands for one subject."),
]
Sheet = Annotated[str | None, _name("The sheet, if a workbook has several tables.")]
NewSheet = Annotated[str | None, _name("The sheet of the new rows.")]
Encoding = Annotated[str | None, _name("The encoding of a text file, such as cp1250.")]
NewEncoding = Annotated[str | None, _name("The encoding of the new rows, if it differs.")]

_OPTIONS = (
    "subject",
    "ignore",
    "keep",
    "category",
    "missing",
    "subject_scope",
    "sheet",
    "encoding",
)
_ARGUMENT = re.compile(rf"(?<!\S)((?:new_)?(?:{'|'.join(_OPTIONS)}))=(?=([-'\d])?)")


def read_study(path: Path, context: typer.Context) -> "tlda.Table":
    """Read a table with the options that the running command was given."""
    given = {name: context.params[name] for name in _OPTIONS if context.params[name]}
    return tlda.read_table(path, context.params["label"], context.params["domain"], **given)


def with_flags(message: str) -> str:
    """A message of the library with flags for arguments, as `--missing -9` for `missing=-9`."""
    return _ARGUMENT.sub(lambda x: "--" + x[1].replace("_", "-") + (" " if x[2] else ""), message)
