"""Detection probability (PD) against false-alarm probability (PFA), by the rules of Johnston et al."""

from collections.abc import Sequence

import numpy as np

from seaglint.data import Array
from seaglint.evaluation.truth.lights import Light

POINTS = 100  # of a ROC curve, evenly spread over log PFA


def false_alarms_above(scores: Array, lights: Sequence[Light], seconds: float) -> list[int]:
    """For each light, how many background pixels score at least as high as its centre, half way through the time.

    The light, its path and one pixel around them are not background.
    """
    background = np.ones(scores.shape, bool)
    centres = []
    for light in lights:
        x, y = (round(value) for value in light.at(seconds / 2))
        reach_x, reach_y = (round((light.size + 1 + abs(speed) * seconds) / 2) for speed in (light.vx, light.vy))
        background[max(y - reach_y, 0) : max(y + reach_y + 1, 0), max(x - reach_x, 0) : max(x + reach_x + 1, 0)] = False
        inside = 0 <= x < scores.shape[1] and 0 <= y < scores.shape[0]
        centres.append(scores[y, x] if inside else -np.inf)
    clutter = np.sort(scores[background])
    return (clutter.size - np.searchsorted(clutter, centres)).tolist()


def detection_rate(counts: Array, pixels: int, pfa: float) -> tuple[float, float]:
    """PD, and half its 95 % interval. `counts` pools `false_alarms_above` over scenes of `pixels` pixels each."""
    pd = float(np.mean(counts <= pixels * pfa * (1 + 1e-9)))
    return pd, float(1.96 * np.sqrt(pd * (1 - pd) / len(counts)))


def curve(counts: Array, pixels: int) -> tuple[list[float], list[float], list[float]]:
    """PFA from one pixel to all, with PD and its interval."""
    pfas = np.geomspace(1 / pixels, 1, POINTS).tolist()
    pds, errors = zip(*(detection_rate(counts, pixels, pfa) for pfa in pfas), strict=True)
    return pfas, list(pds), list(errors)


def log_auc(counts: Array, pixels: int) -> tuple[float, float]:
    """The mean of PD over log PFA, and the paper's uncertainty of it.

    That is √(¼ Σ (Δlog₁₀ PFA)² (εᵢ₊₁² + εᵢ²)), over the same divisor as the area.
    """
    area = np.mean(1 - np.log10(np.maximum(counts, 1)) / np.log10(pixels))
    pfas, _, errors = map(np.array, curve(counts, pixels))
    variance = np.sum(np.diff(np.log10(pfas)) ** 2 * (errors[1:] ** 2 + errors[:-1] ** 2)) / 4
    return float(area), float(np.sqrt(variance) / np.log10(pixels))


def log_auc_interval(scenes: Sequence[Array], pixels: int) -> float | None:
    """Half the 95 % interval of logAUC, with whole scenes as the samples.

    The paper's uncertainty takes a curve's points as independent, so it shrinks as more are drawn. This does not.
    """
    areas = [1 - np.log10(np.maximum(counts, 1)) / np.log10(pixels) for counts in scenes if len(counts)]
    if len(areas) < 2:
        return None
    pooled = np.concatenate(areas)
    spread = np.std([(area - pooled.mean()).sum() for area in areas], ddof=1)
    return float(1.96 * spread * np.sqrt(len(areas)) / len(pooled))
