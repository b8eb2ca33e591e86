"""Imports run one way."""

import ast
import subprocess
import sys
from pathlib import Path

import uda_lightning

# A package may import those in later layers.
LAYERS = [
    {"cli"},
    {"sweep"},
    {"run"},
    {"report"},
    {"methods"},
    {"engine"},
    {"evaluation", "data"},
    {"tasks"},
    {"nets"},
    {"losses"},
    {"conf", "files", "errors", "memory"},
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}
ROOT = Path(uda_lightning.__file__).parent


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_package_imports_an_earlier_layer():
    wrong = []
    for file in ROOT.glob("*/**/*.py"):
        own = file.relative_to(ROOT).parts[0]
        for name in imports_of(file):
            top, _, rest = name.partition(".")
            other = rest.partition(".")[0]
            if top == "uda_lightning" and other != own and DEPTH.get(other, -1) <= DEPTH[own]:
                wrong.append(f"{file.relative_to(ROOT)} imports {name}")
            if top == "lightning" and own in ("nets", "losses", "tasks"):
                wrong.append(f"{file.relative_to(ROOT)} imports {name}")
    assert not wrong


def test_help_and_misspellings_do_not_wait_for_torch():
    script = """
import sys
from uda_lightning.cli.train import main
for arguments in (["--help"], ["method=mdc"], ["stepz=3"]):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit:
        pass
assert "torch" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "svhn_mnist" in done.stdout and "examples:" in done.stdout
    assert done.stderr.splitlines() == [
        "Error: Unknown method 'mdc'. Did you mean 'mcd'?",
        "Error: Unknown key 'stepz'. Did you mean 'steps'?",
    ]
