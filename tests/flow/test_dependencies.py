import json

import numpy as np
import pytest

from rightsizer.flow.dependencies import fit_pairs


def test_a_planted_dependency_is_recovered_and_an_absent_one_is_not(cli, tmp_path):
    random = np.random.default_rng(1)
    writes = 60_000 + 2000 * random.normal(size=1004).cumsum()
    cpu = 0.0002 * writes[:-4] + 4.8 + random.normal(0, 0.2, 1000)
    unrelated = 500 + random.normal(size=1000).cumsum()
    rows = [
        f"{minute},{cpu[minute]},{writes[minute + 4]},{unrelated[minute]}"
        for minute in range(1000)
        if minute % 97
    ]
    path = tmp_path / "history.csv"
    path.write_text("\n".join(["minute,cpu,writes,reads", *rows]))
    (fit,) = [
        each for each in json.loads(cli("flow", "dependencies", path, "--json").stdout) if each["found"]
    ]
    assert (fit["layer"], fit["driver"], fit["lag_s"]) == ("cpu", "writes", 240)
    assert fit["slope"] == pytest.approx(0.0002, rel=0.02)
    assert fit["intercept"] == pytest.approx(4.8, abs=0.1)
    assert fit["r_squared"] > 0.95
    assert "No dependency between cpu and reads" in cli("flow", "dependencies", path).stdout


@pytest.mark.parametrize("length", [60, 500, 3000])
def test_series_that_merely_drift_are_not_dependent(length):
    random = np.random.default_rng(length)
    walks = {
        f"walk{n}": random.normal(size=length).cumsum() + random.normal(size=length) * (n % 2)
        for n in range(12)
    }
    fits = fit_pairs(walks, 60, 5)
    assert max(fit.r_squared for fit in fits) > 0.5
    assert not any(fit.found for fit in fits)


def test_a_smooth_driver_is_found_under_noise():
    driver = np.sin(np.arange(1440) / 229)
    (fit,) = fit_pairs({"a": driver, "b": 3 * driver + np.random.default_rng(0).normal(size=1440)}, 60, 5)
    assert fit.found
    assert fit.slope == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("other", "reason"), [(np.ones(99), "b never varies"), (np.full(99, np.nan), "fewer than 30")]
)
def test_too_little_to_fit_is_said(other, reason):
    (fit,) = fit_pairs({"a": np.arange(99.0), "b": other}, 60, 5)
    assert not fit.found
    assert reason in fit.reason
