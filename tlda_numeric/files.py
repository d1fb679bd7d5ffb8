"""Write results without ever losing a file of the user's.

A folder of results holds a hidden list of what tlda wrote there, with a checksum for each file.
Only a file that is on that list, and so has not been edited since, may be replaced. New files are
written aside and then moved in, so an error or Ctrl-C leaves earlier output as it was.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

WRITTEN_LIST = ".tlda-written"


def check_destination(folder: Path, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the work begins, a folder where the files of these `names` cannot be written.

    The folder need not exist, and nothing is created. The `inputs` are files that the work reads,
    which are never replaced, even if tlda wrote them.
    """
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise ValueError(f"cannot write into {folder}: {nearest} is a file, not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write into {folder}: permission denied")

    sources = [source for source in inputs if source.exists()]
    written = _written_in(folder)
    for file in (folder / name for name in names):
        if file.exists() and any(file.samefile(source) for source in sources):
            raise ValueError(f"the results would replace the input {file}; write elsewhere")
        is_ours = file.is_file() and not file.is_symlink() and _entry(file) in written
        if os.path.lexists(file) and not is_ours:
            raise ValueError(
                f"{file} is in the way: it was edited, or this version of tlda did not write it; "
                "move it, or write elsewhere"
            )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files all move into `folder` at the end, or none does."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".staged-") as scratch:
        yield Path(scratch)
        files = sorted(Path(scratch).iterdir())
        check_destination(folder, [file.name for file in files])
        # Listing comes first, and only appends, so neither a crash nor a second run in the same
        # folder can leave a file of ours off the list.
        new_entries = set(map(_entry, files)) - _written_in(folder)
        with (folder / WRITTEN_LIST).open("ab") as listing:
            listing.write(b"".join(entry + b"\n" for entry in sorted(new_entries)))
        _move_all_or_none(files, folder, Path(tempfile.mkdtemp(dir=scratch)))


def write_files(texts: Mapping[str, str], folder: Path) -> None:
    """Write each text into `folder`, as UTF-8 under its name."""
    with staged(folder) as scratch:
        for name, text in texts.items():
            (scratch / name).write_text(text, "utf-8", newline="")


def _move_all_or_none(files: list[Path], folder: Path, backups: Path) -> None:
    try:
        for file in files:
            destination = folder / file.name
            if destination.exists():
                shutil.copy2(destination, backups)
            file.replace(destination)
    except BaseException as error:
        for moved in (file for file in files if not file.exists()):
            if (backups / moved.name).exists():
                (backups / moved.name).replace(folder / moved.name)
            else:
                (folder / moved.name).unlink()
        if isinstance(error, OSError):
            advice = f"{error.strerror or error}. Nothing was replaced; is the file open elsewhere?"
            raise OSError(error.errno, advice, str(destination)) from None
        raise


def _entry(file: Path) -> bytes:
    with file.open("rb") as content:
        checksum = hashlib.file_digest(content, "sha256").hexdigest()
    return os.fsencode(f"{checksum}  {file.name}")


def _written_in(folder: Path) -> set[bytes]:
    listing = folder / WRITTEN_LIST
    return set(listing.read_bytes().splitlines()) if listing.exists() else set()
