"""Groups the pixels of a mask into objects, in time that is linear in the mask whatever it holds."""

import numpy as np

from seaglint.data import Array
from seaglint.kernels import kernel
from seaglint.messages import Detection


def group(mask: Array, limit: int, scores: Array | None = None, min_area: int = 1) -> tuple[list[Detection], int]:
    """The `limit` strongest 8-connected objects of a bool or uint8 mask, strongest first, and how many more it has.

    A detection is an object's box. Its score is the highest of `scores` on the object, or else its area in pixels.
    """
    values = np.empty((0, 0), np.float32) if scores is None else np.ascontiguousarray(scores, np.float32)
    boxes = _measure(*labelled_runs(mask), values)
    boxes = boxes[boxes[:, 4] >= min_area]
    strength = boxes[:, 4 if scores is None else 5]
    strongest = np.argsort(-strength, kind="stable")[:limit]
    found = [
        Detection((left + right - 1) / 2, (top + bottom - 1) / 2, right - left, bottom - top, score)
        for (left, top, right, bottom), score in zip(
            boxes[strongest, :4].tolist(), strength[strongest].tolist(), strict=True
        )
    ]
    return found, len(boxes) - len(found)


def labelled_runs(mask: Array) -> tuple[Array, Array]:
    """Row, first column and end column of each run of set pixels, in reading order; and its object's number."""
    runs = _runs(np.ascontiguousarray(mask).view(np.uint8))
    return runs, _label(runs)


@kernel()
def _runs(mask: Array) -> Array:
    height, width = mask.shape
    counts = np.empty(height, np.int32)
    for y in range(height):
        row, after = mask[y], mask[y, 1:]
        starts = np.int32(row[0] != 0)
        for x in range(width - 1):
            starts = np.int32(starts + np.int32((after[x] != 0) & (row[x] == 0)))
        counts[y] = starts
    runs = np.empty((counts.sum(), 3), np.int32)
    n = 0
    for y in range(height):
        row, x = mask[y], 0
        words = row[: width - width % 8].view(np.uint64)
        for _ in range(counts[y]):
            while row[x] == 0:
                x += 1
                while x % 8 == 0 and x // 8 < len(words) and words[x // 8] == 0:
                    x += 8
            runs[n, 0], runs[n, 1] = y, x
            while x < width and row[x] != 0:
                x += 1
            runs[n, 2] = x
            n += 1
    return runs


@kernel()
def _root(parents: Array, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel()
def _label(runs: Array) -> Array:
    parents = np.arange(len(runs))
    above = 0
    for run in range(len(runs)):
        y, start, end = runs[run, 0], runs[run, 1], runs[run, 2]
        while runs[above, 0] < y - 1 or (runs[above, 0] == y - 1 and runs[above, 2] < start):
            above += 1
        other = above
        while runs[other, 0] == y - 1 and runs[other, 1] <= end:
            a, b = _root(parents, other), _root(parents, run)
            parents[max(a, b)] = min(a, b)
            other += 1
    labels, count = np.empty_like(parents), 0
    for run in range(len(runs)):  # a parent always precedes its run
        labels[run] = count if parents[run] == run else labels[parents[run]]
        count += parents[run] == run
    return labels


@kernel()
def _measure(runs: Array, labels: Array, scores: Array) -> Array:
    """Left, top, right and bottom (both exclusive), area and peak score of each object."""
    boxes = np.zeros((labels.max() + 1 if len(labels) else 0, 6))
    for run in range(len(runs)):
        y, start, end, n = runs[run, 0], runs[run, 1], runs[run, 2], labels[run]
        if boxes[n, 4] == 0:
            boxes[n, 0], boxes[n, 1], boxes[n, 5] = start, y, -np.inf
        boxes[n, 0], boxes[n, 2], boxes[n, 3] = min(boxes[n, 0], start), max(boxes[n, 2], end), y + 1
        boxes[n, 4] += end - start
        if scores.size:
            for x in range(start, end):
                boxes[n, 5] = max(boxes[n, 5], scores[y, x])
    return boxes
