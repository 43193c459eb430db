"""Runs every Python and console block of the README and the docs, and the examples.

As a script, it runs one page in the current folder, which is how `make pictures` redraws them.
"""

import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
import sapwood as sw
from command_line import sapwood
from matplotlib import pyplot
from support import ROOT, run_rust_example

PAGES = [ROOT / "README.md", ROOT / "python" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_page(page):
    namespace = {}
    blocks = re.findall(r"```(python|console)\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    for language, block in blocks:
        if language == "python":
            exec(block, namespace)
            pyplot.close("all")
        else:
            for command in re.findall(r"^\$ (.*)", block, re.M):
                run_command(command)


def run_command(command):
    if command.startswith("sapwood "):
        sapwood(command.removeprefix("sapwood "))
        return
    path, record = shlex.split(command.removeprefix("cargo run --example serve -- "))
    (line,) = run_rust_example("serve", Path(path).resolve(), record)
    label, probabilities = line.split(" ", 1)
    model, cells = sw.load(path), dict(pair.split("=") for pair in record.split(","))
    assert label == model.predict(cells)[0]
    assert json.loads(probabilities) == pytest.approx(model.predict_proba(cells)[0], rel=1e-12)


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


def test_the_guides_rust_is_that_of_the_example():
    guide = (ROOT / "docs" / "rare-events.md").read_text(encoding="utf-8")
    example = (ROOT / "rust/sapwood/examples/serve.rs").read_text(encoding="utf-8")
    for excerpt in re.search(r"```rust\n(.*?)```", guide, re.S)[1].split("// ..."):
        assert " ".join(excerpt.split()) in " ".join(example.split())


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
