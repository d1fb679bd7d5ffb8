"""`tlda predict`: a class and a probability for each new row of one site."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import tlda

from . import table_options as options
from .console import print_table, say, say_wrapped

DEFAULT_FILE = Path("predictions.csv")
COEFFICIENTS_FILE = "coefficients.csv"
_MOST_ROWS_SHOWN = 20
_MOST_COEFFICIENTS_SHOWN = 10


def predict(
    context: typer.Context,
    train: Annotated[Path, typer.Argument(help="A CSV or .xlsx file with labels and sites.")],
    new: Annotated[Path, typer.Argument(help="The target's new rows, with the same features.")],
    label: options.Label,
    domain: options.Site,
    target: Annotated[str, typer.Option(metavar="SITE", help="The site of the new rows.")],
    prior: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS=SHARE", help="How common a class is among the new rows. By default 0.5."
        ),
    ] = None,
    subject: options.Subject = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    category: options.Category = None,
    missing: options.Missing = None,
    subject_scope: options.SubjectScope = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    new_sheet: options.NewSheet = None,
    new_encoding: options.NewEncoding = None,
    out: Annotated[Path, typer.Option(help="The CSV file to write, or its folder.")] = DEFAULT_FILE,
    coefficients: Annotated[
        bool, typer.Option("--coefficients", help="Also write coefficients.csv, beside --out.")
    ] = False,
) -> None:
    """Learn from all sites of TRAIN, and classify the rows of NEW, which are from the target."""
    from tlda_numeric.interface import check_destination, csv_text, write_files

    file, shares = _output_file(out), _parsed_prior(prior)
    if coefficients and file.name == COEFFICIENTS_FILE:
        raise ValueError(f"with --coefficients, --out needs another name than {COEFFICIENTS_FILE}")
    names = [file.name, COEFFICIENTS_FILE] if coefficients else [file.name]
    check_destination(file.parent, names, [train, new])
    study = options.read_study(train, context)
    try:
        rows = tlda.read_table(
            new, ignore=ignore or (), sheet=new_sheet, encoding=new_encoding or encoding, like=study
        )
    except ValueError as error:
        raise ValueError(_about_new_rows(str(error))) from None
    prediction = tlda.predict(study, rows, target, shares)
    texts = map(csv_text, [prediction.rows, prediction.coefficients])
    write_files(dict(zip(names, texts)), file.parent)

    new_notes = [f"{new.name}: {_about_new_rows(note)}" for note in rows.notes]
    say_wrapped(
        map(options.with_flags, [study.summary(), *study.notes, *new_notes, *prediction.notes])
    )
    say("")
    _print_rows(prediction)
    _print_coefficients(prediction)
    if prediction.shifts:
        say("No accuracy is claimed, since the new rows are shifted or in other units.")
    else:
        _print_accuracy(prediction.model)
    if shares is None:
        say_wrapped(["The probabilities take both classes as equally common; see --prior."])
    say(f"Wrote {' and '.join(str(file.with_name(name)) for name in names)}")


def _about_new_rows(message: str) -> str:
    return message.replace(" sheet=", " new_sheet=").replace(" encoding=", " new_encoding=")


def _output_file(out: Path) -> Path:
    if out.is_dir() or not (out.suffix or out.exists()):
        return out / DEFAULT_FILE
    if out.suffix.lower() != ".csv":
        raise ValueError(f"--out must be a .csv file or a folder; got {out}")
    return out


def _parsed_prior(prior: str | None) -> dict[str, float] | None:
    if prior is None:
        return None
    name, _, share = prior.rpartition("=")
    try:
        return {name: float(share)}
    except ValueError:
        raise ValueError(f"--prior must be like patient=0.1; got {prior!r}") from None


def _print_rows(prediction: "tlda.Prediction") -> None:
    rows = prediction.rows
    if len(rows) > _MOST_ROWS_SHOWN:
        counts = Counter(rows["predicted"]).most_common()
        say_wrapped(["Predicted: " + ", ".join(f"{n:,} {name!r}" for name, n in counts) + "."])
        say("")
        return
    probability = rows[[f"probability_{name}" for name in prediction.model.classes_]].max(axis=1)
    columns = {
        rows.columns[0]: rows.iloc[:, 0].map(str),
        "predicted": rows["predicted"],
        "its probability": ["> 0.99" if sure > 0.99 else f"{sure:.2f}" for sure in probability],
        "missing cells": [str(gaps or "") for gaps in rows["missing_cells"]],
        "outside range": ["yes" if names else "" for names in rows["outside_range"]],
    }
    print_table("", list(columns), zip(*columns.values()), numeric=True)


def _print_coefficients(prediction: "tlda.Prediction") -> None:
    largest = prediction.coefficients.head(_MOST_COEFFICIENTS_SHOWN)
    print_table(
        f"The largest standardised coefficients, for {str(prediction.model.classes_[1])!r}",
        ["feature", "per standard deviation"],
        zip(largest["feature"], map("{:+z.2f}".format, largest["standardised"])),
        numeric=True,
    )


def _print_accuracy(model: "tlda.TransferLDA") -> None:
    low, high = model.expected_accuracy_interval_
    accuracy = f"{model.expected_accuracy_:.0%} (95% interval {low:.0%} to {high:.0%})"
    say_wrapped([f"Expected balanced accuracy at {model.target_!r}: {accuracy}."])
    if low <= 0.5:
        say_wrapped(["That includes chance, so the predictions may be no better than guesses."])
    if model.source_gains_:
        say(f"Gain over the target alone: {100 * model.gain_:+z.1f} points.\n")
        gains = sorted(model.source_gains_.items(), key=lambda pair: -pair[1])
        rows = ([str(site), f"{100 * gain:+z.1f}"] for site, gain in gains)
        print_table("", ["source", "points that it adds to the others"], rows, numeric=True)
