"""Choose between the processor and a GPU."""

import ctypes
import sys
from importlib.util import find_spec
from typing import Literal

from sidewatch.errors import SidewatchError, needs_extra
from sidewatch.settings import Device


def choose_device(wanted: Device) -> Literal["cpu", "cuda"]:
    if not may_have_gpu(wanted):
        return "cpu"
    with needs_extra("train"):
        import torch
    if torch.cuda.is_available():
        return "cuda"
    if wanted == "cuda":
        raise SidewatchError("torch finds no CUDA GPU on this machine. Use --device cpu.")
    return "cpu"


def may_have_gpu(wanted: Device) -> bool:
    """Importing torch takes seconds, so `auto` asks it only where NVIDIA's driver is installed."""
    return wanted == "cuda" or (wanted == "auto" and _has_driver() and bool(find_spec("torch")))


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
