"""The monitor's form for a layer's controller, and storing what was typed in it."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from rightsizer.aws.store.controls import Controls, controls_record
from rightsizer.errors import BadInput
from rightsizer.flow.settings import Layer

TUNING = {
    "target": ("Target, %", 1, 100, 0.01),
    "gain": ("Gain", 0.0001, 100, 1),
    "period": ("Period, min", 1, 60, 60),
}
"""Each field's label and range, and what one of its units is in a layer's."""


class ChangedMeanwhile(Exception):
    """The settings in force are not those that the form was filled in from."""

    def __init__(self, seen: dict[str, str], now: dict[str, str], wanted: dict[str, str]) -> None:
        super().__init__(
            "Somebody has changed these settings since you opened the page, so nothing was saved. "
            "The fields now hold their changes and yours. Press again to go ahead."
        )
        self.form = {key: now[key] if wanted[key] == seen[key] else wanted[key] for key in now}
        changed = [key for key in now if now[key] != seen[key]]
        self.differences = {key: (seen[key], now[key], self.form[key]) for key in changed}
        self.form |= {f"seen.{key}": text for key, text in now.items()}


def fields_of(layer: Layer) -> dict[str, str]:
    values = {key: (getattr(layer, key), scale) for key, (*_, scale) in TUNING.items()}
    return {key: f"{value / scale:g}" if value else "" for key, (value, scale) in values.items()}


def tuning_from(form: Mapping[str, str], layer: Layer) -> dict[str, float]:
    """The typed values that differ from the configured layer's. An empty field takes the configured one."""
    tuning = {}
    for key, (label, low, high, scale) in TUNING.items():
        if not (text := form.get(key, "").strip()):
            continue
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise BadInput(f"{label.partition(',')[0]} takes a number from {low:g} to {high:g}.")
        if not math.isclose(value * scale, getattr(layer, key) or 0, rel_tol=1e-5):
            tuning[key] = round(value * scale, 9)
    return tuning


def store_tuning(flow: str, key: str, layer: Layer, form: Mapping[str, str]) -> bool:
    """Replaces one layer's overrides, but none of the flow's other controls. Returns whether any changed."""
    tuning = {} if "reset" in form else tuning_from(form, layer)
    seen = {field: form.get(f"seen.{field}", text) for field, text in fields_of(layer).items()}
    wanted = fields_of(layer.tuned(tuning))

    changed = False

    def edit(stored: Controls | None) -> Controls:
        nonlocal changed
        controls = stored or Controls(scope="flow", name=flow)
        # Within the conditional write, so that nobody can come between the check and the change.
        if (now := fields_of(layer.tuned(controls.tuning.get(key, {})))) not in (seen, wanted):
            raise ChangedMeanwhile(seen, now, wanted)
        changed = controls.tuning.get(key, {}) != tuning
        layers = controls.tuning | {key: tuning}
        return replace(controls, tuning={name: values for name, values in layers.items() if values})

    controls_record("flow", flow).revise(edit)
    return changed
