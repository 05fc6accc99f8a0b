"""How much memory a model's states may take."""

import ctypes
import platform
from typing import Any

import torch

CPU_BYTES = 1_500_000_000
# The rest is for the activations of a pass, and for gaps between allocations.
GPU_SHARE = 0.75


def for_states(network: Any) -> int:
    """Return most of a GPU's free memory. Elsewhere, running out would kill the process."""
    if network.device.type != "cuda":
        return max(CPU_BYTES, int(network.get_memory_footprint()) // 4)
    torch.cuda.empty_cache()
    gpus = {weight.device for weight in network.parameters() if weight.is_cuda}
    return int(GPU_SHARE * len(gpus) * min(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus))


def release_freed() -> None:
    """Hand freed pages back. glibc keeps them, and states of every size leave it many gaps."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def ran_out(error: BaseException) -> bool:
    # Only CUDA has an exception class for it.
    said = ("out of memory", "can't allocate memory", "not enough memory")
    known = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return known or (isinstance(error, RuntimeError) and any(s in str(error) for s in said))
