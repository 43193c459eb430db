"""Sphinx's settings for `make docs`: the pages as they are, and a reference from the docstrings."""

import inspect
import re
import shutil
from pathlib import Path

import sapwood as sw

MODULES = {
    "sapwood": "Models and resampling",
    "sapwood.metrics": "Metrics",
    "sapwood.plot": "Plots",
    "sapwood.dask": "Dask",
    "sapwood.datasets": "Data sets",
}
DOCS = Path(__file__).resolve().parent.parent
API = DOCS / "api"

project = "sapwood"
version = sw.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
# The source folder is the whole repository, so that links work here as they do in a clone.
root_doc = "README"
include_patterns = [
    "*.md",
    "docs/**",
    "rust/sapwood/README.md",
    "tests/reference/README.md",
    "python/sapwood/datasets/data/CREDITS.md",
]
exclude_patterns = [".*", "target"]
default_role = "literal"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
autosummary_generate = False
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_use_rtype = False
html_theme = "furo"
html_title = f"sapwood {version}"
html_copy_source = False
html_show_copyright = False


def _public(module: str) -> dict[str, object]:
    """Each public class and function, by its full name."""
    holder = sw if module == "sapwood" else getattr(sw, module.removeprefix("sapwood."))
    found = {f"{module}.{name}": getattr(holder, name) for name in holder.__all__}
    return {name: public for name, public in found.items() if callable(public)}


PUBLIC = {name: public for module in MODULES for name, public in _public(module).items()}


def _heading(title: str) -> str:
    return f"{title}\n{'=' * len(title)}\n\n"


def _write_reference() -> None:
    """A page for each module, and one for each of its names."""
    shutil.rmtree(API, ignore_errors=True)
    API.mkdir()
    for module, title in MODULES.items():
        names = "".join(f"   {name}\n" for name in _public(module))
        short_names = names.replace(f"{module}.", "")
        listing = f".. autosummary::\n   :nosignatures:\n\n{short_names}\n"
        contents = f".. toctree::\n   :hidden:\n\n{names}"
        page = f"{_heading(title)}.. automodule:: {module}\n\n{listing}{contents}"
        (API / f"{module}.rst").write_text(page, encoding="utf-8")
    for name, public in PUBLIC.items():
        directive = f".. autofunction:: {name}\n"
        if inspect.isclass(public):
            inherited = "BaseException, object, str, tuple"
            directive = f".. autoclass:: {name}\n   :members:\n   :inherited-members: {inherited}\n"
        page = _heading(name.rpartition(".")[2]) + directive
        (API / f"{name}.rst").write_text(page, encoding="utf-8")


def _contents(caption: str, pages: list[str]) -> str:
    return f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n" + "\n".join(pages) + "\n```\n"


def _link_names(index: str) -> str:
    """In the index, a section's names belong to the module that its heading names."""
    sections = re.split(r"(?m)^(?=## )", index)
    for position, section in enumerate(sections):
        heading = re.match(r"## .*`sw(\.\w+)`", section)
        module = "sapwood" + (heading[1] if heading else "")
        for name in _public(module):
            section = section.replace(f"`{name.rpartition('.')[2]}`", f"{{py:obj}}`~{name}`")
        sections[position] = section
    return "".join(sections)


def _complete_page(app: object, name: str, source: list[str]) -> None:
    if name == "docs/reference":
        source[0] = _link_names(source[0])
    elif name == root_doc:
        # In the order of the README's own table, and then any that it leaves out.
        listed = re.findall(r"\]\((docs/[\w-]+)\.md\)", source[0].partition("## Docs")[2])
        pages = [*listed, *sorted(f"docs/{page.stem}" for page in DOCS.glob("*.md"))]
        others = [page.removesuffix(".md") for page in include_patterns if "*" not in page]
        source[0] += _contents("Manual", list(dict.fromkeys(pages)))
        source[0] += _contents("Reference", [f"docs/api/{module}" for module in MODULES])
        source[0] += _contents("Project", ["CHANGELOG", *others])


def setup(app) -> None:
    _write_reference()
    app.connect("source-read", _complete_page)
