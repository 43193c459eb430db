"""Runs every Python block of the README and the docs, and the examples.

As a script, it runs one page in the current folder, which is how `make pictures` redraws them.
"""

import re
import runpy
import sys
from pathlib import Path

import polars as pl
import pytest
import sapwood as sw
from matplotlib import pyplot
from support import ROOT, dataset

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_page(page):
    namespace = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        exec(block, namespace)
        pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()
    run_page(page)
    links = re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_index_has_every_public_name_and_no_other():
    modules = (sw, sw.metrics, sw.plot, sw.dask, sw.datasets)
    names = {name for module in modules for name in module.__all__}
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    rows = "".join(line for line in text.splitlines() if line.startswith("|"))
    assert set(re.findall(r"`(\w+)`", rows)) == names


def run_example(name, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / name))


def test_the_demo(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_example("demo.py", monkeypatch)
    assert "Accuracy: 0.7" in capsys.readouterr().out and (tmp_path / "demo.png").exists()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_batch_training(suffix, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    olive = pl.from_pandas(dataset("olive"))
    getattr(olive, f"write_{suffix}")(f"olive.{suffix}")
    run_example("train_batch.py", monkeypatch, f"olive.{suffix}", "region", "olive.sapwood")
    printed = capsys.readouterr()
    assert "Out-of-bag error: 0.00%" in printed.out and "100%" in printed.err
    assert sw.load("olive.sapwood").score(olive, olive["region"]) == 1


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
