"""Folders stay small, and a call loads no heavy library that it does not need.

`lint-imports` holds the layers, which are in pyproject.toml.
"""

import ast
import re
import subprocess
import sys

import pytest
from batch.folders import make_images
from support import ROOT

import kquant

SOURCES = {path: path.read_text("utf-8") for path in (ROOT / "kquant").rglob("*.py")}


def test_a_folder_has_at_most_14_modules_and_says_what_it_is_for():
    for folder in {path.parent for path in SOURCES}:
        assert len(list(folder.glob("*.py"))) <= 14, folder
        assert ast.get_docstring(ast.parse(SOURCES[folder / "__init__.py"])), folder


@pytest.mark.parametrize(
    "pattern",
    [
        r"import_module|__import__|[\"']kquant\.(?!toml\b)\w",
        r"(from|import) (typer|PIL)[\w.]*\._|Image\.core|\.tile\[",
    ],
    ids=["a module named in a string", "a private part of Typer or Pillow"],
)
def test_imports_are_plain_and_public(pattern):
    assert [path.name for path, text in SOURCES.items() if re.search(pattern, text)] == []


def test_the_package_exports_its_results_and_errors(photo):
    assert isinstance(kquant.elbow(photo, "2,4"), kquant.ElbowResult)
    assert isinstance(kquant.stats(photo), kquant.Result)
    assert all(getattr(kquant, name).__name__ == name for name in kquant.__all__)
    with pytest.raises(kquant.OptionError):
        kquant.quantize(photo, 0)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import kquant", "typer rich numpy"),
        ("import kquant; kquant.run_batch('a.png')", "typer rich tqdm matplotlib av"),
        (
            "assert run(['quantize', 'a.png']) == 0",
            "PIL rich tqdm matplotlib av tinycss2 multiprocessing concurrent.futures",
        ),
        ("front(['--version']); front(['--help'])", "numpy typer rich dataclasses"),
        (
            "assert front(['--quality', '0-80', 'a.png']) == 0",
            "PIL typer rich tqdm multiprocessing concurrent.futures",
        ),
    ],
)
def test_a_call_loads_only_what_it_needs(scratch, code, unwanted):
    make_images("a.png")
    start = "from kquant.cli.main import run; " if "run(" in code else ""
    start += "from kquant.cli.pngquant.main import run as front; " if "front(" in code else ""
    program = f"{start}{code}; import sys; print(*sys.modules, file=sys.stderr)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert set(run.stderr.split()) & set(unwanted.split()) == set()
