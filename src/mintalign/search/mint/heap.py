"""A binary heap of (priority, item) for kernels. Of equal priorities, the lower item is first."""

import numpy as np

from mintalign.native.kernel import inline_step

ENTRY = np.dtype([("priority", np.float64), ("item", np.int64)])


@inline_step
def push(heap: np.ndarray, size: int, priority: float, item: int) -> None:
    """Add to a heap that holds `size` entries and has room for one more."""
    hole = size
    while hole > 0:
        parent = heap[(hole - 1) >> 1]
        if not _precedes(priority, item, parent.priority, parent.item):
            break
        heap[hole].priority, heap[hole].item = parent.priority, parent.item
        hole = (hole - 1) >> 1
    heap[hole].priority, heap[hole].item = priority, item


@inline_step
def pop(heap: np.ndarray, size: int) -> int:
    """Remove the first of `size` entries, `heap[0]`, and return its item."""
    first, size = heap[0].item, size - 1
    priority, item = heap[size].priority, heap[size].item
    hole, child = 0, 1
    while child < size:
        left, right = heap[child], heap[child + 1]  # the right one may be the entry that moves
        child += _precedes(right.priority, right.item, left.priority, left.item)
        if not _precedes(heap[child].priority, heap[child].item, priority, item):
            break
        heap[hole].priority, heap[hole].item = heap[child].priority, heap[child].item
        hole, child = child, 2 * child + 1
    heap[hole].priority, heap[hole].item = priority, item
    return first


@inline_step
def _precedes(priority: float, item: int, other_priority: float, other_item: int) -> bool:
    return (priority < other_priority) | ((priority == other_priority) & (item < other_item))
