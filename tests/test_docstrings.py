"""Every public name is documented with an example, and every example runs as it is shown."""

import doctest
import inspect
import shutil
from importlib import import_module

import pytest
from support import ROOT

PACKAGES = ("tlda_theory", "tlda_numeric", "proofs_check", "tlda")
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in PACKAGES
    for file in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in file.read_text("utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run_as_shown(module, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(import_module(module))
    assert result.attempted and not result.failed


@pytest.mark.parametrize("package", PACKAGES[:3])
def test_every_public_function_and_class_has_an_example(package):
    module = import_module(package)
    public = {name: getattr(module, name) for name in module.__all__}
    lacking = [
        name
        for name, value in public.items()
        if (inspect.isfunction(value) or inspect.isclass(value))
        and not (inspect.isclass(value) and issubclass(value, BaseException))
        and ">>> " not in (value.__doc__ or "")
    ]
    assert not lacking
