"""Random rational rules. One seed gives the same rule as a form, and as plain NumPy on rows."""

from types import SimpleNamespace

import numpy as np

from tlda_theory import trace


def in_forms(m, K):
    """The things that a rule is written in, for a model with K domains."""
    domains = range(1, K + 1)
    return SimpleNamespace(
        S=[m.S[k] for k in domains],
        S_pooled=m.S_pooled,
        I=m.I,
        mu_hat=[m.mu_hat[k] for k in domains],
        inv=lambda x: x.inv(),
        outer=lambda x, y: x @ y.T,
        mean_trace=lambda x: trace(x) / m.p,
    )


def in_numpy(X, y, site, order, pooled=False):
    """The same from rows, with p x p matrices. `order` lists the sites."""
    cells = [[X[(site == name) & (y == label)] for label in (1, 0)] for name in order]
    scatters = [sum((x - x.mean(0)).T @ (x - x.mean(0)) for x in pair) for pair in cells]
    counts = np.array([[len(x) for x in pair] for pair in cells])
    dof = counts.sum(axis=1) - 2
    S_pooled = sum(scatters) / dof.sum()
    return SimpleNamespace(
        S=[S_pooled if pooled else scatter / n for scatter, n in zip(scatters, dof)],
        S_pooled=S_pooled,
        I=np.eye(X.shape[1]),
        mu_hat=[a.mean(0) - b.mean(0) for a, b in cells],
        midpoints=[(a.mean(0) + b.mean(0)) / 2 for a, b in cells],
        counts=counts,
        dof=np.full(len(dof), dof.sum()) if pooled else dof,
        inv=np.linalg.inv,
        outer=np.outer,
        mean_trace=lambda x: np.trace(x) / len(x),
    )


DERIVED = ("ridge", "ridge", "mixture", "pooled", "plain", "relative ridge", "sum")
"""The kinds of factor whose limit the calculus has."""
ALL = (*DERIVED, "total", "square", "sandwich")


def random_direction(things, seed, kinds=DERIVED, most_factors=2):
    """A sum of one or two words, each on a mean difference."""
    rng = np.random.default_rng(seed)

    def number():
        return int(rng.integers(1, 9)) / 4

    def of_a_domain(entries):  # most often the target's
        return entries[min(rng.integers(len(entries) + 1), len(entries) - 1)]

    def factor():
        t, S, other = things, of_a_domain(things.S), of_a_domain(things.S)
        ridge, mean = number() * t.I, of_a_domain(things.mu_hat)
        return {
            "ridge": lambda: t.inv(S + ridge),
            "mixture": lambda: t.inv(number() * S + other + ridge),
            "pooled": lambda: t.inv(t.S_pooled + ridge),
            "plain": lambda: S + ridge,
            "relative ridge": lambda: t.inv(S + t.mean_trace(other) * ridge),
            "sum": lambda: t.inv(S + ridge) + number() * other,
            "total": lambda: t.inv(S + t.outer(mean, mean) / 4 + ridge),
            "square": lambda: t.inv(S @ S + other + ridge),
            "sandwich": lambda: t.inv(S @ t.inv(other + t.I) @ S + ridge),
        }[kinds[rng.integers(len(kinds))]]()

    terms = []
    for _ in range(rng.integers(1, 3)):
        vector = of_a_domain(things.mu_hat)
        for _ in range(rng.integers(1, most_factors + 1)):
            vector = factor() @ vector
        terms.append(number() * vector)
    return sum(terms[1:], terms[0])


def random_rows(rng, p, sizes):
    """(X, y, site, covariances, mean differences), with unrelated covariances and offsets."""
    shared, rows = rng.normal(0, 2 / np.sqrt(p), p), []
    covariances, differences = [], []
    for name, (positive, negative) in sizes.items():
        root = np.linalg.qr(rng.standard_normal((p, p)))[0] * np.exp(rng.uniform(-0.6, 0.6, p))
        mu, y = shared + rng.normal(0, 1 / np.sqrt(p), p), np.repeat([1, 0], [positive, negative])
        X = rng.standard_normal((len(y), p)) @ root.T + np.outer(y - 0.5, mu)
        rows.append((X, y, np.full(len(y), name)))
        covariances.append(root @ root.T)
        differences.append(mu)
    X, y, site = map(np.concatenate, zip(*rows))
    order = rng.permutation(len(y))
    return X[order], y[order], site[order], covariances, differences
