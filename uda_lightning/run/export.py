"""`export`: the Python form of `uda-export`."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from uda_lightning.data.splits import Shape
from uda_lightning.errors import UdaError, unknown
from uda_lightning.files import atomic
from uda_lightning.run.destinations import new_file
from uda_lightning.run.folder import Run
from uda_lightning.run.model import Model, load_model
from uda_lightning.tasks.segmentation import upsample

SUFFIXES = {"onnx": ".onnx", "torch": ".pt2"}
ONNX_PACKAGES = ("onnx", "onnxscript", "onnxruntime")
LARGEST_ONNX_BYTES = 2**31
# The largest difference from the original's logits, relative to their size.
TOLERANCE = 2e-3

Network = Callable[[Tensor], Tensor]


class Exported(nn.Module):
    """The model, with the logits of a segmentation at the size of its input."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        logits = self.model(images)
        return upsample(logits, images.shape[1:3]) if self.model.task == "segmentation" else logits


def export(
    run: Run | str | Path, format: str | None = None, out: str | Path | None = None, trust: bool = False
) -> Path:
    """Write a run's model as `onnx` or `torch` (torch.export), and check the file's outputs against the original's.

    The file maps uint8 `images` (N, height, width, channels) to `logits`, and holds the class names.
    """
    format = format or ("torch" if str(out).endswith((".pt2", ".pt")) else "onnx")
    if format not in SUFFIXES:
        raise unknown("format", format, SUFFIXES)
    if format == "onnx" and not all(map(find_spec, ONNX_PACKAGES)):
        raise UdaError("format=onnx needs more packages. Install them with: pip install 'uda-lightning[onnx]'")
    path = new_file(f"model{SUFFIXES[format]}" if out is None else out, "out")
    model = load_model(run, trust)
    original, shape = Exported(model).eval(), model.shape
    metadata = {
        "classes": json.dumps(model.classes),
        "task": model.task,
        "input": f"uint8 (N, {shape.height}, {shape.width}, {shape.channels}), RGB or grey; "
        "resize the whole upright image to that size with antialiased bilinear filtering",
    }
    with atomic(path) as partial, _quiet(), torch.no_grad():
        program = _trace(original, _test_images(shape, 2))
        written = (_write_onnx if format == "onnx" else _write_torch)(program, metadata, partial)
        for count in (1, 3):
            _compare(original, written, _test_images(shape, count))
        new_file(path, "out")  # another command may have taken the name meanwhile
    return path


def _trace(network: nn.Module, example: Tensor) -> torch.export.ExportedProgram:
    return torch.export.export(network, (example,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))


def _write_onnx(program: torch.export.ExportedProgram, metadata: dict[str, str], path: Path) -> Network:
    import onnxruntime

    converted = torch.onnx.export(program, input_names=["images"], output_names=["logits"], verbose=False)
    assert converted is not None
    graph: Any = converted.model.graph
    if sum(weight.const_value.nbytes for weight in graph.initializers.values()) >= LARGEST_ONNX_BYTES:
        raise UdaError("This model is over the 2 GB that one ONNX file can hold. Use format=torch.")
    converted.rename_axes({str(graph.inputs[0].shape[0]): "batch"})
    for node in graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    converted.model.metadata_props.update(metadata)
    converted.save(path, external_data=False)
    session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    return lambda images: torch.from_numpy(session.run(None, {"images": images.numpy()})[0])


def _write_torch(program: torch.export.ExportedProgram, metadata: dict[str, str], path: Path) -> Network:
    # Tracing once more leaves out the networks that only training used, such as discriminators.
    module = program.module()
    module.graph.eliminate_dead_code()
    module.recompile()
    used = {node.target for node in module.graph.nodes if node.op == "get_attr"}
    for name in module.state_dict().keys() - used:
        owner, _, attribute = name.rpartition(".")
        delattr(module.get_submodule(owner), attribute)
    lean = _trace(module, *program.example_inputs[0])
    for node in lean.graph.nodes:
        node.meta.pop("stack_trace", None)  # with the paths of this machine
    with path.open("wb") as file:
        torch.export.save(lean, file, extra_files=metadata)
    with path.open("rb") as file:
        return torch.export.load(file).module()


def _test_images(shape: Shape, count: int) -> Tensor:
    """Random blobs, which excite a network more like real images than noise does."""
    coarse = torch.rand(count, shape.channels, 7, 7, generator=torch.Generator().manual_seed(count))
    images = interpolate(coarse, (shape.height, shape.width), mode="bilinear")
    return (255 * images).to(torch.uint8).permute(0, 2, 3, 1).contiguous()


def _compare(original: Network, written: Network, images: Tensor) -> None:
    expected, found = original(images), written(images)
    error = ((found - expected).abs() / (expected.abs() + expected.abs().median() + 1e-2)).max().item()
    if not error <= TOLERANCE:
        raise UdaError(
            f"The exported model's logits are off by {error:.2%}, so no file was kept. Try the other format."
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporters warn of their own internals. What matters is checked on the file."""
    previous = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous)
