"""Which number format the hardware is really fast in."""

import torch

from uda_lightning.errors import unknown

DTYPES = {"32-true": torch.float32, "bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}
ALIASES = {"32": "32-true", "fp32": "32-true", "bf16": "bf16-mixed", "16": "16-mixed", "fp16": "16-mixed"}


def choose_precision(requested: str | int, device: torch.device) -> str:
    """Lightning's name for a precision. `auto` is the fastest that the device has instructions for."""
    name = ALIASES.get(str(requested), str(requested))
    if name in DTYPES:
        return name
    if name != "auto":
        raise unknown("trainer.precision", name, [*DTYPES, "auto"])
    if device.type == "cuda":
        generation = torch.cuda.get_device_capability(device)[0]
        return "bf16-mixed" if generation >= 8 else "16-mixed" if generation == 7 else "32-true"
    # Elsewhere torch emulates bf16, more slowly than it runs fp32.
    return "bf16-mixed" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "32-true"


def autocast(precision: str, device: torch.device) -> torch.autocast:
    """Mixed precision with no cache of cast weights, which would go stale between the updates of one step."""
    mixed = precision != "32-true"
    return torch.autocast(device.type, DTYPES[precision] if mixed else None, enabled=mixed, cache_enabled=False)
