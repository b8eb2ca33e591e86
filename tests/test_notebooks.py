"""The notebooks run from top to bottom, with a few steps on a narrow network."""

import os
import sys
from pathlib import Path

import pytest

nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
QUICK = ["steps=8", "validations=1", "backbone.width=4", "data.batch_size=8", "trainer.accelerator=cpu", "sweep.jobs=1"]
PLOTS = {"1_quick_start": 3, "2_compare_methods": 2, "3_your_own_images": 1, "4_a_new_method": 0}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """One kernel for all, emptied between them, so that torch is imported once."""
    cells = {}
    for file in NOTEBOOKS:
        own = nbformat.read(file, as_version=4).cells
        (parameters,) = (cell for cell in own if "parameters" in cell.metadata.get("tags", ()))
        parameters.source = f"SETTINGS = {QUICK if file == NOTEBOOKS[0] else [*QUICK, 'report=false']}"
        cells[file.stem] = [nbformat.v4.new_code_cell("%reset -f"), *own]
    joined = nbformat.v4.new_notebook()
    joined.cells = [cell for own in cells.values() for cell in own]
    folder = tmp_path_factory.mktemp("notebooks")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env |= {"IPYTHONDIR": str(folder / ".ipython")}
    nbclient.NotebookClient(joined, timeout=600, kernel_name="python3").execute(cwd=folder, env=env)
    return {name: [output for cell in own for output in cell.get("outputs", ())] for name, own in cells.items()}


@pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)
def test_a_notebook_runs_and_draws(outputs, file):
    assert sum("image/png" in output.get("data", ()) for output in outputs[file.stem]) >= PLOTS[file.stem]
    # A failed job or shell command raises nothing.
    assert not any(text in str(outputs[file.stem]) for text in ("Error:", "failed", "not found"))
    assert not any(cell.get("outputs") for cell in nbformat.read(file, as_version=4).cells), "stored without outputs"
