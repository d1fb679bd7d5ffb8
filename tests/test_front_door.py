"""`from tlda import ...` gives every public name, and loads only what that name needs."""

import subprocess
import sys
from importlib import import_module

import pytest
from support import ROOT

import tlda

PACKAGES = [import_module(name) for name in ("tlda_theory", "tlda_numeric", "proofs_check")]


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def test_it_offers_each_public_name_of_each_package_and_no_other():
    public = [(name, getattr(package, name)) for package in PACKAGES for name in package.__all__]
    assert sorted(tlda.__all__) == dir(tlda) == sorted(name for name, _ in public)
    assert all(getattr(tlda, name) is value for name, value in public)
    with pytest.raises(ImportError, match="Transferlda"):
        from tlda import Transferlda  # noqa: F401


def test_a_name_loads_only_what_it_needs():
    script = """
import sys
def show(): print(sorted({"numpy", "sklearn", "sympy"} & set(sys.modules)))
import tlda
dir(tlda), hasattr(tlda, "unknown"), show()
from tlda import Scenario, simulate
show()
from tlda import TransferLDA, evaluate, read_table
show()
"""
    assert python("-c", script).splitlines() == ["[]", "['numpy']", "['numpy', 'sklearn']"]


def test_python_runs_the_package_as_the_command():
    assert "predict" in python("-m", "tlda", "--help")
