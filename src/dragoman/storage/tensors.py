"""Read and write safetensors files with a checksum, so that a flipped bit is an error and not a worse translation."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from dragoman.runtime.files import atomic_writer

Tensors = dict[str, Tensor]

_DTYPE_NAMES = {torch.float32: "F32", torch.float64: "F64", torch.uint8: "U8"}
_HEADER_LENGTH_BYTES = 8
_ALIGNMENT = 8  # The header is padded with spaces to a multiple of this, so that the tensors after it are aligned.


def write_tensors(path: Path, tensors: Mapping[str, Tensor], note: str = "") -> None:
    """Write the file a tensor at a time.

    The safetensors library would either hold a copy of the whole file in memory, or choose the file's permissions
    itself. `note` is free text that is stored in the header.
    """
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    # With the widest elements first, every tensor starts at a multiple of its element's size.
    names = sorted(on_cpu, key=lambda name: (-on_cpu[name].element_size(), name))
    ordered = {name: on_cpu[name] for name in names}
    header = _make_header(ordered, note)
    with atomic_writer(path) as file:
        file.write(len(header).to_bytes(_HEADER_LENGTH_BYTES, "little") + header)
        file.writelines(_bytes_of(tensor) for tensor in ordered.values())


def _make_header(tensors: Tensors, note: str) -> bytes:
    """Return the JSON header of a file that has these tensors in this order."""
    header: dict[str, object] = {
        "__metadata__": {"format": "pt", "note": note, "crc32": tensor_checksum(tensors, note)}
    }
    start = 0
    for name, tensor in tensors.items():
        end = start + tensor.nbytes
        header[name] = {"dtype": _DTYPE_NAMES[tensor.dtype], "shape": tensor.shape, "data_offsets": (start, end)}
        start = end
    content = json.dumps(header).encode()
    padding = -len(content) % _ALIGNMENT
    return content + b" " * padding


def read_tensors(path: Path) -> tuple[Tensors, str]:
    """Return the tensors and the note. Raise ValueError, with the reason, if they aren't what was written."""
    if not path.is_file():
        raise ValueError("the file is missing")
    try:
        with safe_open(path, framework="pt", backend="pread") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (OSError, SafetensorError) as error:
        raise ValueError(str(error)) from error
    note = metadata.get("note", "")
    # Other tools write no checksum, and people may edit weights with them.
    if "crc32" in metadata and metadata["crc32"] != tensor_checksum(tensors, note):
        raise ValueError("its checksum differs")
    return tensors, note


def tensor_checksum(tensors: Tensors, note: str = "") -> str:
    """Return the CRC-32 of the note and of the tensors' bytes, in the order of their names."""
    crc = zlib.crc32(note.encode())
    for name in sorted(tensors):
        crc = zlib.crc32(_bytes_of(tensors[name]), crc)
    return f"{crc:08x}"


def _bytes_of(tensor: Tensor) -> memoryview:
    return tensor.reshape(-1).view(torch.uint8).numpy().data
