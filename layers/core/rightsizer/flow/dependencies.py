"""Whether one layer's measure follows another's: r₁ = β₀ + β₁·r₂ + ε, some time later."""

import math
from dataclasses import dataclass

import numpy as np

MIN_SAMPLES = 30
MIN_R_SQUARED = 0.25
# Far above the usual 2, because the lag is picked as the best of many.
_SIGNIFICANT_T = 4.5


@dataclass(frozen=True)
class Dependency:
    layer: str
    driver: str
    found: bool
    reason: str
    intercept: float = 0
    slope: float = 0
    lag_s: float = 0
    r_squared: float = 0
    samples: int = 0


def fit_pairs(series: dict[str, np.ndarray], step_s: float, max_lag: int) -> list[Dependency]:
    """Every pair, with the one that leads as the driver; at no lag, the one named first."""
    fits, names = [], list(series)
    for index, first in enumerate(names):
        for second in names[index + 1 :]:
            forward = fit(second, first, series, step_s, max_lag)
            backward = fit(first, second, series, step_s, max_lag)
            leads = backward.found and backward.lag_s and backward.r_squared > forward.r_squared
            fits.append(backward if leads else forward)
    return fits


def fit(layer: str, driver: str, series: dict[str, np.ndarray], step_s: float, max_lag: int) -> Dependency:
    """The series are evenly spaced and aligned, with NaN where a reading is missing."""
    length = len(series[driver])
    lags = range(min(max_lag, length // 4) + 1)
    pairs = {lag: _present(series[driver][: length - lag], series[layer][lag:]) for lag in lags}
    usable = [lag for lag in lags if len(pairs[lag][0]) >= MIN_SAMPLES]
    if not usable:
        return Dependency(layer, driver, False, f"fewer than {MIN_SAMPLES} readings overlap")
    lag = max(usable, key=lambda lag: round(_r_squared(*pairs[lag]), 9))
    x, y = pairs[lag]
    if not np.ptp(x) or not np.ptp(y):
        return Dependency(
            layer, driver, False, f"{layer if np.ptp(x) else driver} never varies", samples=len(x)
        )
    slope = float(np.cov(x, y)[0, 1] / np.var(x, ddof=1))
    intercept, r_squared = float(y.mean() - slope * x.mean()), _r_squared(x, y)
    # Any two series that drift fit each other. A real link also shows from one reading to the
    # next, or leaves residuals that keep returning to the line.
    steps_agree = _t(_r_squared(np.diff(x), np.diff(y)), len(x)) > _SIGNIFICANT_T
    independent = _independent_samples(y - intercept - slope * x)
    holds = independent >= MIN_SAMPLES and _t(r_squared, independent) > _SIGNIFICANT_T
    found = r_squared >= MIN_R_SQUARED and (steps_agree or holds)
    reason = f"{driver} explains {r_squared:.0%} of the variation in {layer}"
    if not found and r_squared >= MIN_R_SQUARED:
        reason += ", but no more than chance or a common drift would"
    return Dependency(layer, driver, found, reason, intercept, slope, lag * step_s, r_squared, len(x))


def _present(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    both = ~(np.isnan(x) | np.isnan(y))
    return x[both], y[both]


def _r_squared(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.corrcoef(x, y)[0, 1] ** 2) if np.ptp(x) and np.ptp(y) else 0


def _t(r_squared: float, samples: float) -> float:
    return math.sqrt(r_squared * (samples - 2) / max(1 - r_squared, 1e-12))


def _independent_samples(residuals: np.ndarray) -> float:
    """Their number, divided by how many readings it takes them to forget their last value."""
    count = len(residuals)
    covariance = np.fft.irfft(np.abs(np.fft.rfft(residuals, 2 * count)) ** 2)[:count]
    if covariance[0] <= 0:
        return count
    remembered = covariance[1 : np.argmax(covariance <= 0)]
    return float(count / (1 + 2 * remembered.sum() / covariance[0]))
