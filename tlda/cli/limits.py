"""`tlda limits`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import tlda

from .console import Json, print_table, say


def limits(
    scenario: Annotated[Path, typer.Argument(help="A scenario file.")],
    p: Annotated[
        int | None,
        typer.Option("-p", metavar="N", help="Also give the expected error with N features."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a scenario's u, A, optimal weights and limit errors, and TLDA-O beside TLDA-E."""
    import numpy as np

    loaded = tlda.Scenario.from_toml(scenario)
    found, K = tlda.limits(loaded, p=p), loaded.K
    choices = {"optimal": found.weights, "equal": np.ones(K), "target_only": np.eye(K)[-1]}
    errors = {
        name: {"corrected": float(found.error(w)), "uncorrected": float(found.error(w, False))}
        for name, w in choices.items()
    }
    both = _both_classifiers(loaded, p, choices)
    expected = {} if p is None else {name: _expected(found, w) for name, w in choices.items()}
    if as_json:
        names = ("u", "A", "Omega", "weights", "gain")
        arrays = {name: getattr(found, name).tolist() for name in names}
        at_p = {} if p is None else {"p": p, "expected_errors": expected}
        about = {"covariance": loaded.covariance, **arrays, "errors": errors, **at_p}
        about |= {"classifiers": both} if both else {}
        return say(json.dumps(about, indent=2))

    _print_rule("TLDA-O" if loaded.pooled else "TLDA-E", found)
    rows = [(_label(name), *(f"{x:.6f}" for x in pair.values())) for name, pair in errors.items()]
    print_table("Limit errors", ("Weights", "Corrected intercept", "Plain intercept"), rows)
    say(f"Gain over the target alone: {found.gain:.6f}")
    if both:
        rows = [(_label(name), *(f"{x[name]:.6f}" for x in both.values())) for name in choices]
        print_table("Both classifiers, with the corrected intercept", ("Weights", *both), rows)
    return _print_expected(p, expected) if p else None


def _both_classifiers(
    scenario: "tlda.Scenario", p: int | None, choices: dict[str, Any]
) -> dict[str, dict[str, float]]:
    """Each one's errors, with its own optimal weights. Nothing, unless both are defined."""
    errors = {}
    for name, covariance in (("TLDA-O", "pooled"), ("TLDA-E", "per_domain")):
        try:
            found = tlda.limits(replace(scenario, covariance=covariance), p=p)
            weights = choices | {"optimal": found.weights}
        except ValueError:
            return {}
        errors[name] = {choice: float(found.error(w)) for choice, w in weights.items()}
    return errors if scenario.K > 1 else {}


def _label(name: str) -> str:
    return name.replace("_", " ")


def _expected(found: "tlda.Limits", weights: Any) -> dict[str, Any]:
    try:
        error = found.expected_error(weights)
    except ValueError as doubt:
        return {"doubt": str(doubt)}
    return {name: float(getattr(error, name)) for name in ("mean", "spread", "low", "high")}


def _print_rule(title: str, found: "tlda.Limits") -> None:
    K = len(found.u)
    domains = [str(k) for k in range(1, K)] + [f"{K} (target)"]
    rows = [
        (domain, *(f"{x:.6g}" for x in (found.weights[k], found.u[k], *found.A[k])))
        for k, domain in enumerate(domains)
    ]
    header = ("Domain", "Optimal weight", "u", *(f"A[., {k}]" for k in range(1, K + 1)))
    print_table(title, header, rows)


def _print_expected(p: int, expected: dict[str, dict[str, Any]]) -> None:
    rows = [
        (_label(name), f"{x['mean']:.4f}", f"{x['low']:.4f} to {x['high']:.4f}")
        for name, x in expected.items()
        if "doubt" not in x
    ]
    if rows:
        header = ("Weights", "Expected error", "90% of training sets")
        print_table(f"At p = {p:,}, with the corrected intercept", header, rows)
    doubts: dict[str, list[str]] = {}
    for name, found in expected.items():
        if "doubt" in found:
            doubts.setdefault(found["doubt"], []).append(_label(name))
    for doubt, names in doubts.items():
        say(f"No expected error for the {', '.join(names)} weights: {doubt}.")
