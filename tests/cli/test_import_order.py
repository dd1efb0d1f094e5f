"""Imports point one way, and a call loads only what it needs."""

import ast
import subprocess
import sys

import pytest
from batch.folders import make_images
from support import ROOT

LAYERS = ["errors", "options", "engine", "formats", "operations", "api", "batch", "cli", "__main__"]
LOWEST_USER = {
    "numpy": "engine",
    "PIL": "formats",
    "deflate": "formats",
    "pillow_heif": "formats",
    **dict.fromkeys(["typer", "rich", "tqdm", "matplotlib"], "cli"),
}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layer_needed_for(module):
    package, _, rest = module.partition(".")
    if package in sys.stdlib_module_names or module == "kquant.__version__":
        return 0
    return LAYERS.index(rest.partition(".")[0] if package == "kquant" else LOWEST_USER[package])


def test_imports_point_one_way():
    package = ROOT / "kquant"
    upward = [
        (path, module)
        for path in package.rglob("*.py")
        if path != package / "__init__.py"
        for module in imported_by(path)
        if layer_needed_for(module) > LAYERS.index(path.relative_to(package).parts[0].split(".")[0])
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import kquant", "typer rich numpy"),
        ("import kquant; kquant.run_batch('a.png')", "typer rich tqdm"),
        ("run(['--version'])", "numpy PIL rich"),
        ("run(['--help']); run(['quantize', '--help'])", "numpy PIL"),
        (
            "assert run(['quantize', 'a.png']) == 0",
            "PIL rich tqdm matplotlib multiprocessing concurrent.futures csv json",
        ),
    ],
)
def test_a_call_loads_only_what_it_needs(scratch, code, unwanted):
    make_images("a.png")
    start = "from kquant.cli.main import run; " if "run(" in code else ""
    program = f"{start}{code}; import sys; print(*sys.modules, file=sys.stderr)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert set(run.stderr.split()) & set(unwanted.split()) == set()
