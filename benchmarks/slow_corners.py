"""Calls of the theory that are large in one direction: domains, spikes, factors or ridges.

`python benchmarks/slow_corners.py [WORD ...]` times those whose title has one of the words. It uses
only long-standing public names, so with another checkout in PYTHONPATH it times that version.
"""

import os
import subprocess
import sys

SETUP = """
import time
from fractions import Fraction
import numpy as np
from proofs_check import best_values, limit_value
from tlda_numeric import Domain, Scenario
from tlda_theory import *

def scenario(counts, exact, pooled=False):
    '''Random, in hundredths along the axes if `exact`, and otherwise in floats.'''
    rng, frame = np.random.default_rng(len(counts)), max(counts) + 2
    number = (lambda x: Fraction(round(100 * x), 100)) if exact else float
    def covariance(count):
        turn = rng.permutation(np.eye(frame, dtype=int))
        turn = turn if exact else np.linalg.qr(rng.standard_normal((frame, frame)))[0]
        strengths = [number(1.5 * j + rng.uniform(2, 3)) for j in range(count)]
        return number(rng.uniform(0.5, 2)), strengths[::-1], turn[:count].tolist()
    shared = covariance(counts[0])
    domains = [
        Domain(*map(number, rng.uniform(0.5, 1.5, 3)), *(shared if pooled else covariance(count)))
        for count in counts
    ]
    return Scenario([number(x) for x in rng.standard_normal(frame)], domains)

def pooled_rule(m):
    return LinearRule((m.S_pooled + rho * m.I).inv() @ m.sum(lambda k: m.w[k] * m.mu_hat[k]))

def error_after(tasks, bulk="white"):
    m = Model((0,) * tasks, bulk=bulk)
    fit = 0 * m.mu_bar
    for task in m.domains:
        fit += (m.S[task] + rho * m.I).inv() @ m.S[task] @ (m.mu[task] - fit)
    return (fit - m.mu[1]).T @ (fit - m.mu[1])
"""
PLUG_IN = """
m = Model((2, 2))
error = instantiate(heterogeneous.error_form(), (2, 2))
weights = {m.w[i]: instantiate(heterogeneous.plug_in.weights, (2, 2), {k: i}) for i in (1, 2)}
"""
RIDGE_RISK = """
import numpy as np
from tlda_numeric import Domain, Scenario, limits
from tlda_theory import *
m = Model((0,), bulk="general")
Q = (m.S[1] + rho * m.I).inv()
missed = rho * Q @ m.mu[1]
risk = missed.T @ m.Sigma[1] @ missed + m.gamma[1] * trace(m.Sigma[1] @ Q @ m.S[1] @ Q) / m.p
spread = Scenario([1], [Domain(3, 3, 1)]).with_spectrum(lambda t: 1 / t, (0.1, 10))
parameters = limits(spread).parameters
"""
RIDGES = f"{RIDGE_RISK}f, ridges = to_numpy(limit(risk)), np.geomspace(1e-10, 1e3, 100_000)"

# The title, the set-up, and the timed expression, whose value is shown too.
IN_A_SCENARIO = [
    (
        "`limit_value` of TLDA-E's error, 200 domains",
        "s = scenario([2] * 200, exact)",
        "limit_value(heterogeneous.error, s, {Model().w: [1] * 200})",
    ),
    (
        "`best_values` of ridge transfer, 20 domains",
        "s = scenario([1] * 20, exact)",
        "best_values(ridge_transfer, s).least",
    ),
    (
        "`best_values` of a ridge on `S_pooled`, 7 spikes",
        "s = scenario([2, 2, 3], exact)",
        "best_values(pooled_rule(Model((2, 2, 3))), s).least",
    ),
    (
        "Evaluating a ridge rule on `S_pooled`, 20 + 20 spikes",
        "s, m = scenario([20, 20], exact), Model((20, 20)); error = pooled_rule(m).error",
        "limit_value(error, s, {m.w: [1, 1], rho: 1})",
    ),
]
CALLS = [
    *(
        (f"{title}, {kind}", f"exact = {kind == 'rational'}; {setup}", timed)
        for title, setup, timed in IN_A_SCENARIO
        for kind in ("rational", "floats")
    ),
    ("Deriving a ridge rule on `S_pooled`", "", "pooled_rule(Model((20, 20))).error"),
    ("`second_order` with plug-in weights", PLUG_IN, "second_order(error.xreplace(weights)).bias"),
    ("Ridge regression on six tasks in turn", "", "limit(error_after(6))"),
    ("The same for any bulk", "", "limit(error_after(6, 'general'))"),
    ("100,000 ridges", RIDGES, "f(**parameters, rho=ridges).mean()"),
]
REPORT = """
seconds = time.process_time() - start
is_number = isinstance(value, float) or value.is_Number or not value.free_symbols
print(f"{seconds:.2f} s |", f"{float(value):.12g}" if is_number else "a formula")
"""


def main(*words: str) -> None:
    print("| Call | CPU time | Value |\n|---|---|---|")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for title, setup, timed in CALLS:
        if not words or any(word in title for word in words):
            script = f"{SETUP}\n{setup}\nstart = time.process_time()\nvalue = {timed}\n{REPORT}"
            line = [sys.executable, "-P", "-c", script]
            shown = subprocess.check_output(line, env=one_thread, text=True)
            print(f"| {title} | {shown.strip()} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
