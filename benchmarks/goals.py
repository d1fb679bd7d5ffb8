"""The project's speed goals for simulation and derivation, each beside what is measured."""

from functools import partial

import sympy as sp
from threadpoolctl import threadpool_limits

from proofs_check import built_in, sample
from tlda_numeric import limits, simulate
from tlda_theory import Model, limit, rho, ridge_transfer
from tlda_theory.expressions.named import definitions

from .fitting import best_times
from .measure import statement
from .plain_script import plain_errors, plain_ridge_errors
from .slow_corners import RIDGE_RISK, RIDGES
from .workloads import word

SCENARIO, WEIGHTS = built_in("heterogeneous"), [1, 1, 1]
SETUP = """
from benchmarks.workloads import resolvents, word
from proofs_check import *
from tlda_theory import *
s, m = built_in("heterogeneous"), Model((2, 2, 3))
direction = lambda k: m.w[k] * m.Sigma_hat[k].inv() @ m.mu_hat[k]
"""
PAPER = """
from tlda_theory import heterogeneous, homogeneous, limit
for rule in (homogeneous, heterogeneous):
    rule.u, rule.A, rule.Omega, rule.margins, rule.weights, rule.error, rule.error_uncorrected
    limit(rule.plug_in.u), limit(rule.plug_in.A)
"""


def per_replication(*runs: tuple[partial, int]) -> list[float]:
    times = best_times([partial(run, reps=reps, weights=WEIGHTS, seed=0) for run, reps in runs])
    return [time / reps for time, (_, reps) in zip(times, runs)]


def ridge_errors(p: int, reps: int, weights: list[int], seed: int) -> object:
    form, values = ridge_transfer.error_form(False), {ridge_transfer.model.w: weights, rho: 1}
    return sample(form, SCENARIO, p, reps, seed, values)


def ridge_rows() -> None:
    with threadpool_limits(1):
        slow, small, huge = per_replication(
            (partial(plain_ridge_errors, SCENARIO, 600), 2),
            (partial(ridge_errors, 600), 1000),
            (partial(ridge_errors, 6 * 10**12), 1000),
        )
    times = f"{1e6 * small:.0f} µs against {1e3 * slow:.0f} ms a replication"
    what = "`sample` of ridge transfer's error against the plain script, p = 600"
    row(what, "50x", f"{slow / small:,.0f}x: {times}")
    row("Its cost at p = 6e12 over that at p = 600", "under 2", f"{huge / small:.2f}")
    check = "check_limit(ridge_transfer, s, values={m.w: [1, 1, 1], rho: 1})"
    row("Its verdict, up to p = 1e14, with the derivation", "2 s", statement(SETUP, check))


def general_rows() -> None:
    derived, imported = statement(RIDGE_RISK, "latex(limit(risk))"), statement("", "import sympy")
    what = "Ridge regression's risk for any covariance and its LaTeX, over importing SymPy"
    row(what, "under 0.2", f"{derived.seconds / imported.seconds:.2f}")
    eight = "limit_value(resolvents(8), built_in('banded'))"
    row("A word of eight resolvents over three domains", "about 1 s", statement(SETUP, eight))
    solved = "assert np.isfinite(f(**parameters, rho=ridges)).all()"
    row(
        "Ridge regression's risk at 100,000 ridges down to 1e-10",
        "one call",
        statement(RIDGES, solved),
    )


def second_order_rows() -> None:
    derived = statement(SETUP, "second_order(LinearRule(m.sum(direction)).error_form())")
    row("`second_order` of TLDA-E's error, with 3 domains and 7 spikes", "a few s", derived)
    p, reps = 120, 2000
    expected = limits(SCENARIO, p=p).expected_error(WEIGHTS)
    bias = expected.mean - limits(SCENARIO).error(WEIGHTS)
    needed = (expected.spread / (0.05 * bias)) ** 2
    with threadpool_limits(1):
        simulated, computed = best_times(
            [
                partial(simulate, SCENARIO, p, reps, WEIGHTS),
                lambda: limits(SCENARIO, p=p).expected_error(WEIGHTS),
            ]
        )
    what = f"Its code against a simulation that gives the bias to 5%, p = {p}"
    row(what, "100x", f"{simulated * needed / reps / computed:,.0f}x: {1e3 * computed:.0f} ms")


def row(what: str, goal: str, measured: object) -> None:
    print(f"| {what} | {goal} | {measured} |", flush=True)


def main() -> None:
    print("| What | Goal | Measured |\n|---|---|---|")
    plain, ours = partial(plain_errors, SCENARIO), partial(simulate, SCENARIO)
    with threadpool_limits(1):
        slow, small, huge = per_replication(
            (partial(plain, 600), 2), (partial(ours, 600), 1000), (partial(ours, 6 * 10**9), 1000)
        )
        times = f"{1e6 * small:.0f} µs against {1e3 * slow:.0f} ms a replication"
        row(
            "`simulate` against the plain script, p = 600",
            "1,500x",
            f"{slow / small:,.0f}x: {times}",
        )
        row("Its cost at p = 6e9 over that at p = 600", "under 2", f"{huge / small:.2f}")
        dense = partial(ours, 900, sampler="dense")
        slow, one, two = per_replication(
            (partial(plain, 900), 2), (dense, 12), (partial(dense, n_jobs=2), 24)
        )
    times = f"{1e3 * one:.0f} ms against {1e3 * slow:.0f} ms"
    row("The dense sampler against the plain script, p = 900", "2x", f"{slow / one:.1f}x: {times}")
    row("The same on two cores against one, workers started", "1.7x", f"{one / two:.2f}x")
    ridge_rows()
    row("Deriving all of the paper's results, import included", "about 1 s", statement("", PAPER))
    row(
        "A word of 40 operators in a scenario",
        "under 1 s",
        statement(SETUP, "limit_value(word(m, 40), s)"),
    )
    check = "check_limit(heterogeneous.variance_form, s, values={m.w: [1, 1, 1]})"
    row("A verdict up to p = 1e14", "a few s, under 500 MB", statement(SETUP, check))
    general_rows()
    second_order_rows()
    row("Operations in the formula of a word of 20, 40, 80", "polynomial", formula_sizes())


def formula_sizes() -> str:
    results = (limit(word(Model((2, 2, 3)), length)) for length in (20, 40, 80))
    return ", ".join(f"{sum(sp.count_ops(x.body) for x in definitions(r)):,}" for r in results)
