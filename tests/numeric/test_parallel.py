"""The same seed gives the same numbers on any number of workers, even if one is killed."""

import json
import os
import signal

import numpy as np
import pytest
import typer
from distributed import Client, LocalCluster
from joblib import parallel_config
from threadpoolctl import threadpool_info, threadpool_limits
from typer.testing import CliRunner

from proofs_check import built_in, check_limit, sample
from proofs_check.audit import audit
from tlda.cli.check import check
from tlda_numeric import simulate
from tlda_numeric.files import staged
from tlda_numeric.parallel import run_tasks
from tlda_theory import rho, ridge_transfer

SCENARIO = built_in("heterogeneous")


def errors(**options):
    return simulate(SCENARIO, 120, 130, [1, 1, 1], 7, "dense", **options).errors


def noise_that_kills_one_worker(marker):
    """Gaussian noise; the first worker to draw a second sample of rows dies instead."""
    parent, calls = os.getpid(), []

    def noise(rng, shape):
        calls.append(shape)
        if os.getpid() != parent and len(calls) > 4 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rng.standard_normal(shape)

    return noise


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as started:
        yield started


def test_local_workers_change_no_number(tmp_path):
    np.testing.assert_allclose(errors(n_jobs=2), errors(), rtol=1e-12)
    reduced = [simulate(SCENARIO, 10**6, 2500, n_jobs=jobs).errors for jobs in (1, 2)]
    np.testing.assert_allclose(*reduced, rtol=1e-12)
    assert len(set(reduced[0])) == 2500


def test_a_killed_local_worker_changes_no_number(tmp_path):
    survived = errors(n_jobs=2, noise=noise_that_kills_one_worker(tmp_path / "killed"))
    assert (tmp_path / "killed").exists()
    np.testing.assert_allclose(survived, errors(), rtol=1e-12)


def test_a_dask_cluster_changes_no_number_even_if_a_worker_is_killed(cluster, tmp_path):
    with Client(cluster), parallel_config(backend="dask"):
        assert os.getpid() not in run_tasks(os.getpid, [()] * 4)
        survived = errors(noise=noise_that_kills_one_worker(tmp_path / "killed"))
    assert (tmp_path / "killed").exists()
    np.testing.assert_allclose(survived, errors(), rtol=1e-12)


def test_nor_does_it_change_the_lazy_samplers_draws_or_verdict(cluster):
    values = {ridge_transfer.model.w: [1, 1, 1], rho: 1}

    def numbers():
        verdict = check_limit(ridge_transfer, SCENARIO, values=values)
        return [*sample(ridge_transfer, SCENARIO, 10**9, 600, values=values), *verdict.interval]

    done = cluster.scheduler.n_tasks
    with Client(cluster), parallel_config(backend="dask"):
        remote = numbers()
    assert cluster.scheduler.n_tasks > done
    np.testing.assert_allclose(remote, numbers(), rtol=1e-12)
    assert len(set(remote)) == 602


def test_the_command_line_runs_on_a_scheduler(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("proofs_check.report.write_report", lambda *_: None)  # it takes seconds
    app, done = typer.Typer(), cluster.scheduler.n_tasks
    app.command()(check)
    options = ["--json", "--out", tmp_path, "--scheduler", cluster.scheduler_address]
    result = CliRunner().invoke(app, ["--only", "lemma-3", *options])
    assert result.exit_code == 0, result.output
    assert cluster.scheduler.n_tasks > done
    remote = [v["estimate"] for x in json.loads(result.stdout)["claims"] for v in x["verdicts"]]
    local = [v.estimate for x in audit(only=["lemma-3"]).outcomes for v in x.verdicts]
    assert remote == pytest.approx(local, rel=1e-12)


def test_tasks_run_on_one_blas_thread_and_the_callers_setting_survives():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        assert run_tasks(threads, [()]) == [{1}]
        assert threads() == {2}


def test_an_interruption_leaves_earlier_files_as_they_were(tmp_path):
    (tmp_path / "report").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path) as scratch:
        (scratch / "report").write_text("half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("report", "old")]
