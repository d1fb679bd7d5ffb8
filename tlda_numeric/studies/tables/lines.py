"""The lines of a text file or of a workbook's sheets, so that one reader serves both."""

import gzip
import io
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from .workbook import read_sheets

MAX_CELLS = 250_000_000
MAX_BYTES = 4_000_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_PROGRAMS = (".xls", ".xlsb", ".ods", ".sav", ".dta", ".sas7bdat", ".rds", ".parquet", ".zip")


def read_lines(
    path: Path, sheet: str | None, encoding: str | None
) -> tuple[dict[str, list[str]], list[str]]:
    """The lines, with their ends, of each visible sheet or of the one named; and notes on them.

    A text file is one sheet with an empty name. A workbook's sheets are written out as CSV.
    """
    suffix = path.suffix.lower()
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"the file has more than the limit of {MAX_BYTES:,} bytes")
    if suffix in _WORKBOOKS:
        return read_sheets(path, sheet, MAX_BYTES), []
    if suffix in _OTHER_PROGRAMS:
        raise ValueError(f"{suffix} files cannot be read; save the table as .xlsx or .csv")
    if sheet is not None:
        raise ValueError(f"only a workbook has sheets, so there is no sheet {sheet!r}")
    data = _unpacked(path) if suffix == ".gz" else path.read_bytes()
    taken = encoding or _usual_encoding(data)
    is_guess = taken == "cp1252" and not encoding
    note = "Read as Windows-1252. If letters look wrong, name the file's own with encoding=."
    return {"": _decoded_lines(data, taken)}, [note] if is_guess else []


def check_size(rows: int, columns: int) -> None:
    """Refuse a table that is too large, by its shape alone."""
    if rows * columns > MAX_CELLS:
        raise ValueError(
            f"{rows:,} rows of {columns:,} cells are more than the limit of {MAX_CELLS:,} cells"
        )


def _usual_encoding(data: bytes) -> str:
    # No threshold: a table is not prose, and may look like noise in its true encoding.
    found = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not found:
        raise ValueError(
            'this is not text in a usual encoding; save it as "CSV UTF-8", or use encoding='
        )
    return min((match.encoding for match in found), key=_ENCODINGS.index)


def _decoded_lines(data: bytes, encoding: str) -> list[str]:
    try:
        # Fixed-width exports pad with NUL, and joined files keep their byte-order marks.
        with io.TextIOWrapper(io.BytesIO(data), encoding) as file:
            return [line.replace("\0", "").removeprefix("\ufeff") for line in file]
    except LookupError:
        raise ValueError(f"no encoding is called {encoding!r}; one such is 'cp1250'") from None
    except UnicodeError:
        raise ValueError(f"this is not text in the encoding {encoding!r}") from None


def _unpacked(path: Path) -> bytes:
    data = io.BytesIO()
    try:
        with gzip.open(path) as file:
            while block := file.read(1 << 24):
                data.write(block)
                if data.tell() > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"it cannot be unpacked: {error}") from None
    return data.getvalue()
