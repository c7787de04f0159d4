"""A camera that a test steers through a file, and a detector of its bright pixels. Both load by entry point."""

import itertools
import os
import signal
import time
from pathlib import Path

import numpy as np

from seaglint.data import Frame, Sensor
from seaglint.drivers.source import Source
from seaglint.errors import SeaglintError
from seaglint.messages import Detection
from seaglint.pipelines.detector import Detector, Observation, TrackPolicy

FPS = 25
SLOW, STUCK, CRASH = 1, 2, 3  # orders for the detector, in the first pixel


class Camera(Source):
    live = True

    def __init__(self, address, settings):
        super().__init__(Sensor("frames", 64, 64, 8, FPS))
        self.control = Path(address.partition(":")[2])
        self.mood()

    def mood(self):
        mood = self.control.read_text() if self.control.exists() else ""
        if mood == "unplugged":
            raise SeaglintError("rtsp://user:hunter2@camera/stream is unplugged")
        return mood

    def read(self):
        while True:
            time.sleep(1 / FPS)
            mood = self.mood()
            if mood == "hung":
                time.sleep(3600)
            if mood == "segfault":
                os.kill(os.getpid(), signal.SIGSEGV)
            pixels = np.zeros((64, 64), np.uint8)
            pixels[0, 0] = {"slow": SLOW, "stuck": STUCK}.get(mood, 0)
            if mood == "flood":
                pixels[1::2, 1::2] = np.linspace(100, 250, 1024).reshape(32, 32)
            elif mood != "empty":
                pixels[20, 30] = 255
            yield Frame(time.monotonic_ns() // 1000, pixels)


class Spots(Detector):
    policy = TrackPolicy(confirm_s=0.2, tentative_s=0.2, lost_s=0.3, forget_s=0.6)

    def __init__(self, sensor, settings):
        pass

    def feed(self, frame):
        order = frame.pixels[0, 0]
        if order == CRASH:
            os.kill(os.getpid(), signal.SIGKILL)
        if order:
            time.sleep(0.2 if order == SLOW else 3600)
        spots = np.argwhere(frame.pixels >= 100).tolist()
        found = [Detection(float(x), float(y), 1.0, 1.0, float(frame.pixels[y, x])) for y, x in spots]
        return [Observation(frame.t_us, found)]


class Loop(Source):
    """Plays a stack of frames to and fro as a camera would, each stamped with the monotonic time of its arrival."""

    live = True

    def __init__(self, address, settings):
        self.stack = np.load(address.partition(":")[2])
        super().__init__(Sensor("frames", *self.stack.shape[:0:-1], self.stack.itemsize * 8, FPS))

    def read(self):
        for pixels in itertools.cycle([*self.stack, *self.stack[-2:0:-1]]):
            time.sleep(1 / FPS - time.monotonic() % (1 / FPS))
            yield Frame(time.monotonic_ns() // 1000, pixels)
