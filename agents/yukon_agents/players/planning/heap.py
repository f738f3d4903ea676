"""A heap of integers in an array. `heapq` allocates, which kernels cannot."""

from yukon_env.compiled import Array, inline


@inline
def push(heap: Array, size: int, item: int) -> None:
    while size and heap[(size - 1) // 2] < item:
        heap[size], size = heap[(size - 1) // 2], (size - 1) // 2
    heap[size] = item


@inline
def pop(heap: Array, size: int) -> int:
    """Remove the largest of `size` items."""
    largest, item, slot = heap[0], heap[size - 1], 0
    while 2 * slot + 2 < size:
        child = 2 * slot + 1 + (heap[2 * slot + 2] > heap[2 * slot + 1])
        if heap[child] <= item:
            break
        heap[slot], slot = heap[child], child
    heap[slot] = item
    return int(largest)
