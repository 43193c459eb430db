"""The reference is generated from the docstrings, so each must be whole and its examples true."""

import doctest
import inspect
import re

import numpy as np
import pytest
import sapwood as sw
from matplotlib import pyplot

MODULES = (sw, sw.metrics, sw.plot, sw.dask, sw.datasets)
PUBLIC = {
    f"{module.__name__}.{name}".removeprefix("sapwood."): getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if callable(getattr(module, name))
}


def members(public):
    """The public methods and properties that sapwood gives a class."""
    found = {}
    for base in reversed(getattr(public, "__mro__", ())):
        if base.__module__.startswith("sapwood"):
            for name, member in vars(base).items():
                is_documented_kind = inspect.isroutine(member) or isinstance(member, property)
                if is_documented_kind and not name.startswith("_"):
                    found[name] = getattr(public, name)
    return found


def described_parameters(docstring):
    """The names in the Parameters section that have a description."""
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", docstring, re.M | re.S)
    entries = re.findall(r"^(\S[^:\n]*?)(?: : .*)?\n +\S", section[1], re.M) if section else []
    return {name.strip("\\*") for entry in entries for name in entry.split(", ")}


def faults(documented):
    docstring = inspect.getdoc(documented)
    if not docstring:
        return ["has no docstring"]
    is_warning = inspect.isclass(documented) and issubclass(documented, Warning)
    if is_warning or not callable(documented):
        return []
    taken = set(inspect.signature(documented).parameters) - {"self"}
    taken = {name for name in taken if not name.startswith("_")}
    described = described_parameters(docstring)
    return [
        *(f"does not describe {name}" for name in sorted(taken - described)),
        *(f"describes {name}, which it does not take" for name in sorted(described - taken)),
    ]


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_described(name):
    public = PUBLIC[name]
    documented = {name: public} | {f"{name}.{key}": one for key, one in members(public).items()}
    assert [f"{key} {fault}" for key, one in documented.items() for fault in faults(one)] == []


@pytest.mark.parametrize("name", PUBLIC)
def test_there_are_examples_and_they_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = PUBLIC[name]
    assert ">>> " in (public.__doc__ or ""), f"{name} has no example"
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    for documented in (public, *members(public).values()):
        docstring = inspect.getdoc(documented) or ""
        names = {"sw": sw, "np": np}
        runner.run(doctest.DocTestParser().get_doctest(docstring, names, name, None, None))
    pyplot.close("all")
    assert runner.failures == 0


def test_a_shared_parameter_is_described_unless_the_docstring_does_so():
    def function():
        """Does it.

        Parameters
        ----------
        X, n_jobs
        y
            Its own meaning.
        """

    docstring = inspect.getdoc(sw._docstrings.describe_shared_parameters(function))
    assert described_parameters(docstring) == {"X", "n_jobs", "y"}
    assert "n_jobs : int or None, default -1\n    The number of threads." in docstring
    assert "\ny\n    Its own meaning." in docstring


def test_a_class_takes_descriptions_from_its_base_before_the_shared_ones():
    docstring = inspect.getdoc(sw.GradientBoostingClassifier)
    assert "\ncv : int, splitter or row pairs, default 5\n    The folds" in docstring
