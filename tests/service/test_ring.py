import random
import threading

import numpy as np
import pytest

from seaglint.data import EVENT, Frame, Gap
from seaglint.service.ring import Ring


def numbered(kind, index, size):
    if kind == "frames":
        return Frame(index, np.zeros((10, 10), np.uint8))
    events = np.zeros(size, EVENT)
    events["t"] = np.arange(index, index + size)
    return events


def numbers(batch):
    return [batch.t_us] if isinstance(batch, Frame) else batch["t"].tolist()


@pytest.mark.parametrize("kind", ["frames", "events"])
@pytest.mark.parametrize("seed", range(5))
def test_a_live_ring_counts_each_loss_and_marks_it_with_a_gap(kind, seed):
    generator, ring = random.Random(seed), Ring(live=True, max_bytes=600)
    put, out = 0, []
    for _ in range(500):
        batch = numbered(kind, put, generator.randint(1, 12))
        ring.put(batch)
        put += len(numbers(batch))
        if generator.random() < 0.6:
            out.append(ring.get())
    ring.close()
    out += _drain(ring)
    expected, gap, taken = 0, False, 0
    for batch in out:
        if isinstance(batch, Gap):
            gap = True
            continue
        assert (numbers(batch)[0] != expected) == gap
        expected, gap, taken = numbers(batch)[-1] + 1, False, taken + len(numbers(batch))
    received, dropped, _ = ring.counts()
    assert dropped > 0 and received == put == expected == taken + dropped


def test_a_file_waits_and_loses_nothing():
    ring = Ring(live=False, max_bytes=300)

    def fill():
        for index in range(1000):
            ring.put(numbered("frames", index, 1))
        ring.close()

    threading.Thread(target=fill).start()
    for index, frame in enumerate(_drain(ring)):
        assert frame.t_us == index and ring.counts()[0] - index <= 4
    assert ring.counts()[:2] == (1000, 0)


def _drain(ring):
    while (batch := ring.get()) is not None:
        yield batch
