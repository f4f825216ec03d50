"""A convolution and its gradient, as products over a few patches at a time, which stay in cache.

Images come as one row of numbers. `geometry` holds their height, width and channels, then the
filters' size and stride.
"""

import numpy as np

from ._arithmetic import _COLUMNS as COLUMNS
from ._arithmetic import multiply_add
from ._xla import given, jit, kernel, result, wants_work

__all__ = ["COLUMNS", "convolution_backward", "convolution_forward"]

_BLOCK = 40


@jit
def _move(
    images: np.ndarray, patches: np.ndarray, first: int, geometry: np.ndarray, back: bool
) -> None:
    """Fill `patches` from the images, starting with patch `first`, or add them `back`."""
    height, width, channels, size, stride = [int(number) for number in geometry[0]]
    rows, columns = (height - size) // stride + 1, (width - size) // stride + 1
    image, row, column = first // (rows * columns), first // columns % rows, first % columns
    span = np.uint64(size * channels)  # Unsigned indices need no check for wrapping, so vectorise.
    for patch in range(len(patches)):
        corner = (image * height + row * stride) * width + column * stride
        for line in range(size):
            there, here = np.uint64((corner + line * width) * channels), np.uint64(line) * span
            if back:
                for i in range(span):
                    images[0, there + i] += patches[patch, here + i]
            else:
                for i in range(span):
                    patches[patch, here + i] = images[0, there + i]
        column += 1
        if column == columns:
            column, row = 0, row + 1
            if row == rows:
                row, image = 0, image + 1


@kernel
def convolution_forward(frame: int) -> int:
    if not wants_work(frame):
        return 0
    geometry, images, weight = given(frame, 0), given(frame, 1), given(frame, 2)
    maps = result(frame, 0)
    scratch = np.empty((_BLOCK, len(weight)), np.float32)
    zeros = np.zeros((1, maps.shape[1]), np.float32)
    for first in range(0, len(maps), _BLOCK):
        block = maps[first : first + _BLOCK]
        patches = scratch[: len(block)]
        _move(images, patches, first, geometry, False)
        multiply_add(patches, weight, zeros, block)
    return 0


@kernel
def convolution_backward(frame: int) -> int:
    """`d_images` is empty when nobody needs it."""
    if not wants_work(frame):
        return 0
    geometry, images = given(frame, 0), given(frame, 1)
    transposed, d_maps = given(frame, 2), given(frame, 3)
    d_images, d_weight = result(frame, 0), result(frame, 1)
    d_images.fill(0)
    d_weight.fill(0)
    scratch = np.empty((_BLOCK, transposed.shape[1]), np.float32)
    zeros = np.zeros((1, transposed.shape[1]), np.float32)
    for first in range(0, len(d_maps), _BLOCK):
        block = d_maps[first : first + _BLOCK]
        patches = scratch[: len(block)]
        _move(images, patches, first, geometry, False)
        multiply_add(patches.T, block, d_weight, d_weight)
        if d_images.size:
            multiply_add(block, transposed, zeros, patches)
            _move(d_images, patches, first, geometry, True)
    return 0
