"""Read a multi-site table as spreadsheets and statistics programs save it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

import pandas as pd
from pandas.api.types import is_list_like

from .cells import ParsedColumns
from .features import read_features
from .grid import Column, Grid, Header, find_header, grid_under
from .identifiers import check_no_subjects_in_gaps, names_identifier, subject_column
from .lines import read_lines
from .roles import copies_of_label, read_classes, read_sites, read_subjects
from .schema import Kind, Options, Schema, infer_schema
from .spelling import RowText, counted, is_missing, key, some_of
from .workbook import check_calculated


@dataclass(frozen=True)
class Table:
    """What `read_table` returns: the features, with each row's label, site and subject.

    Attributes
    ----------
    X : DataFrame
        The features by name: floats, or categories for text. A missing cell is NaN.
    y, sample_domain, groups : ndarray or None
        Each row's label, site and subject as text, or None without such a column. A row without
        a label has None in `y`.
    identifiers : DataFrame
        The columns that identify a row, as written. Its index is the row's number in the file.
    notes : list of str
        What was done about the columns, in plain sentences.
    roles : dict
        The name of the column of the "label", the "domain" and the "subject", where there is one.
    schema : Schema
        How the columns were read, so that another file can be read `like` this one.

    Examples
    --------
    >>> read_table("examples/sites.csv", label="diagnosis", domain="site").summary()
    'Read 310 rows, 40 features, 4 sites.'
    """

    X: pd.DataFrame
    y: RowText | None
    sample_domain: RowText | None
    groups: RowText | None
    identifiers: pd.DataFrame
    notes: list[str]
    roles: dict[str, str]
    schema: Schema

    @property
    def features(self) -> list[str]:
        """The names of the columns of `X`."""
        return list(self.X.columns)

    def summary(self) -> str:
        """The table's size, in a sentence."""
        sizes = [counted(len(self.X), "row"), counted(self.X.shape[1], "feature")]
        if self.sample_domain is not None:
            sizes.append(counted(len(set(self.sample_domain.tolist())), "site"))
        return f"Read {', '.join(sizes)}."


def read_table(
    path: str | PathLike[str],
    label: str | None = None,
    domain: str | None = None,
    ignore: Sequence[str] = (),
    *,
    subject: str | None = None,
    keep: Sequence[str] = (),
    category: Sequence[str] = (),
    missing: Sequence[str | float] = (),
    subject_scope: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    like: Table | None = None,
) -> Table:
    """Read a table from a CSV or other text file, gzipped or not, or from an .xlsx workbook.

    Every column is a feature, except the label, the domain, identifiers, dates and those ignored.
    Names, labels and sites are matched without regard to letter case or spacing.

    Parameters
    ----------
    label, domain : str, optional
        The columns of the two classes and of the sites.
    ignore : sequence of str
        Columns that are not features.
    subject : str, optional
        The column that says whose row it is. By default an identifier that recurs, if any does.
    keep : sequence of str
        Columns that are features as they stand, although they seem to be identifiers or to have
        codes for missing values.
    category : sequence of str
        Columns that are categories although they hold numbers, or many different texts. In
        these, letter case counts.
    missing : sequence of str or float
        What else stands for a missing value in the features, such as -999 or "n.d.".
    subject_scope : {"site", "study"}, optional
        Whether each site numbers its own subjects, or a number is one subject in the whole study.
        It is needed only if many numbers occur at several sites, with the same label.
    sheet : str, optional
        The sheet of a workbook. By default the one that has the named columns.
    encoding : str, optional
        That of a text file, such as "cp1250". By default UTF-8, UTF-16 or Windows-1252.
    like : Table, optional
        A table that was read before. This one gets the same features in the same order, found by
        name, and its other columns are not features. It may lack that table's domain and subject
        columns, and its labels are read only if `label` is given.

    Raises
    ------
    ValueError
        If the file is ambiguous, malformed or too large. The message names the column and the row,
        counted as a spreadsheet does.

    Examples
    --------
    >>> study = read_table("examples/visits.csv", label="diagnosis", domain="site")
    >>> new = read_table("examples/new_patients.csv", like=study)
    >>> new.features == study.features
    True
    """
    given = {"label": label, "domain": domain, "subject": subject}
    roles = {role: name for role, name in given.items() if name is not None}
    if subject_scope not in (None, "site", "study"):
        raise ValueError(f"subject_scope= must be 'site' or 'study'; got {subject_scope!r}")
    ignore, keep, category, codes = map(_texts, (ignore, keep, category, missing))
    options = Options(ignore, keep, category, codes, subject_scope)
    try:
        wanted = [*roles.values(), *(like.schema.features() if like else ())]
        sheets, notes = read_lines(Path(path), sheet, encoding)
        advice = ["Add each, even if empty, or ignore it in the training table"] if like else []
        title, header = _find_header(sheets, wanted, advice + notes)
        if title:
            check_calculated(Path(path), title)
        grid = grid_under(header, sheets[title], spare=options.ignore)
        if like:
            roles, options = _inherited_roles(like, grid) | roles, _with_earlier(options, like)
        table = _read_grid(grid, roles, options, like)
        return replace(table, notes=notes + table.notes)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _texts(given: Sequence[str | float]) -> list[str]:
    return list(map(str, given)) if is_list_like(given) else [str(given)]


def _find_header(
    sheets: dict[str, list[str]], wanted: list[str], advice: list[str]
) -> tuple[str, Header]:
    found = {title: find_header(lines, wanted) for title, lines in sheets.items()}
    headers = {title: header for title, header in found.items() if header}
    if not headers:
        raise ValueError("the file has no header row")
    most = max(header.matches for header in headers.values())
    best = [title for title, header in headers.items() if header.matches == most]
    header = headers[best[0]]
    present, sought = set(map(key, header.cells)), set(map(key, wanted))
    if absent := [name for name in wanted if key(name) not in present]:
        others = [cell.strip() for cell in header.cells if key(cell) not in sought]
        problem = f"no column is named {some_of(absent)}{_hint(absent[0], others)}"
        raise ValueError(". ".join([problem, *advice]))
    if len(best) > 1:
        raise ValueError(f"the sheets {some_of(best)} could each be meant; choose with sheet=")
    return best[0], header


def _hint(name: str, candidates: list[str]) -> str:
    named = [candidate for candidate in candidates if candidate]
    if close := get_close_matches(name, named, n=1, cutoff=0.75):
        return f"; the nearest is {close[0]!r}"
    return f"; there are {some_of(named)}" if named else ""


def _read_grid(grid: Grid, roles: dict[str, str], options: Options, like: Table | None) -> Table:
    columns = _role_columns(grid, roles)
    y = sites = groups = None
    if "domain" in columns:
        sites = read_sites(columns["domain"], like.sample_domain if like else None)
    if "label" in columns:
        y = read_classes(columns["label"], options.missing, like.y if like else None)

    if like:
        parsed = ParsedColumns(grid, like.schema.features(), like.schema.words, options.missing)
        schema, notes = like.schema._replace(options=options), []
    else:
        names = _possible_features(grid, roles, options)
        parsed = ParsedColumns(grid, names, options.category, options.missing)
        schema = infer_schema(parsed, sites, y, options)
        notes = schema.notes()
    X = read_features(parsed, schema)
    if y is not None and (copies := some_of(copies_of_label(X, y))):
        notes.append(f"These give the label away, and should most likely be ignored: {copies}.")

    spare = _columns_but(grid, [*X, *roles.values(), *(like.roles.values() if like else ())])
    identifying = _identifying(spare, schema, needs_one=like is not None)
    if "subject" not in columns:
        columns |= _found_subject(spare, schema, sites, y)
    if subject := columns.get("subject"):
        groups = read_subjects(subject, sites, y, options.subject_scope)
        identifying.insert(0, subject)
        if (n_subjects := len(set(groups))) < len(groups):
            sizes = f"{counted(n_subjects, 'subject')} in {counted(len(groups), 'row')}"
            notes.append(f"Column {subject.name!r} tells the subjects: {sizes}.")

    written = {x.name or "row_name": [cell.strip() for cell in x.cells] for x in identifying}
    rows = pd.Index([record.row for record in grid.records], name="row")
    roles = {role: column.name for role, column in columns.items()}
    return Table(X, y, sites, groups, pd.DataFrame(written, rows), notes, roles, schema)


def _inherited_roles(like: Table, grid: Grid) -> dict[str, str]:
    """The earlier table's columns of sites and subjects, if this one has something in them."""
    columns = _role_columns(grid, {x: name for x, name in like.roles.items() if grid.named(name)})
    filled = [role for role, column in columns.items() if not all(map(is_missing, column.cells))]
    return {role: like.roles[role] for role in filled if role != "label"}


def _with_earlier(options: Options, like: Table) -> Options:
    earlier = like.schema.options
    return options._replace(
        keep=earlier.keep + options.keep,
        missing=earlier.missing + options.missing,
        subject_scope=options.subject_scope or earlier.subject_scope,
    )


def _possible_features(grid: Grid, roles: dict[str, str], options: Options) -> list[str]:
    for option in ("ignore", "keep", "category"):
        if absent := [name for name in getattr(options, option) if not grid.named(name)]:
            hint = _hint(absent[0], grid.names)
            raise ValueError(f"no column is named {absent[0]!r}, for {option}={hint}")
    taken = {"", *map(key, [*roles.values(), *options.ignore])}
    if names := [name for name in grid.names if key(name) not in taken]:
        return names
    raise ValueError("no columns are left as features")


def _role_columns(grid: Grid, roles: dict[str, str]) -> dict[str, Column]:
    role_at: dict[int, str] = {}
    for role, name in roles.items():
        if (other := role_at.setdefault(grid.only(name), role)) != role:
            raise ValueError(f"the {other} and the {role} cannot both be the column {name!r}")
    return {role_at[place]: column for place, column in grid.columns(role_at).items()}


def _columns_but(grid: Grid, names: list[str]) -> list[Column]:
    used = set(map(key, names))
    places = [place for place, name in enumerate(grid.names) if key(name) not in used]
    return [x for x in grid.columns(places).values() if "".join(x.cells).strip()]


def _identifying(spare: list[Column], schema: Schema, needs_one: bool) -> list[Column]:
    """Row names and identifiers. Failing those, a column with another value in each row may do."""
    known = {"", *map(key, schema.names(Kind.IDENTIFIERS))}
    found = [x for x in spare if key(x.name) in known or names_identifier(x.name)]
    if needs_one and not any(column.name for column in found):
        distinct = [x for x in spare if len(set(map(key, x.cells)) - {""}) == len(x.cells)]
        found += [column for column in distinct if column.name][:1]
    return found


def _found_subject(
    spare: list[Column], schema: Schema, sites: RowText | None, y: RowText | None
) -> dict[str, Column]:
    """An identifier or an ignored column that turns out to name the subjects."""
    identifiers = [x for x in spare if schema.kinds.get(x.name) is Kind.IDENTIFIERS]
    ignored = [x for x in spare if x.name and x.name not in schema.kinds]
    if subject := subject_column(identifiers + ignored, sites, y):
        return {"subject": subject}
    check_no_subjects_in_gaps(identifiers)
    return {}
