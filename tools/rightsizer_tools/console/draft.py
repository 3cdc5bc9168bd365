"""A flow that is being built. It travels in the builder's form, so the server keeps nothing."""

import re
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter, ValidationError

from rightsizer.flow.settings import Flow, Layer, LayerName

MAX_LAYERS = 16


class LayerKind(NamedTuple):
    title: str
    lane: str
    name: str
    """For a new layer."""
    keys: tuple[str, ...] = ()
    """The settings that only this service has."""


KINDS = {
    "kinesis": LayerKind("Kinesis stream", "Ingestion", "stream"),
    "ecs": LayerKind("ECS service", "Analytics", "workers", ("cluster",)),
    "autoscaling": LayerKind("Auto Scaling group", "Analytics", "group"),
    "flink": LayerKind("Flink application", "Analytics", "flink", ("min_interval", "daily_resizes")),
    "spark": LayerKind("Spark job", "Analytics", "job", ("duty", "window", "run_time")),
    "dynamodb": LayerKind("DynamoDB table", "Storage", "table", ("index", "capacity")),
}
_FLOW = {
    "name": "my-flow",
    "mode": "shadow",
    "max_behind": "",
    "amount": "",
    "per": "1d",
    "constraints": "",
    "opened": "",
}
"""`opened` is the YAML that the draft was opened from."""
_NUMBERS = {"min", "max", "safe", "share", "price", "gain", "daily_resizes", "amount"}
_DURATIONS = {"period", "lag", "min_interval", "window", "run_time", "max_behind", "per"}
_PERCENTAGES = {"target", "max_unserved", "duty"}
_LAYER_KEYS = ("name", "known_as", *Layer.model_fields)
_LAYER_NAME = TypeAdapter[str](LayerName)


@dataclass
class Draft:
    id: str
    """Tells it from other drafts in a browser's history."""
    settings: dict[str, str]
    layers: dict[str, dict[str, str]]
    """By an id that outlives renaming. `upstream` holds an id too, and `known_as` the layer's last good
    name, which is the one in the constraints."""

    @classmethod
    def read(cls, form: Mapping[str, str]) -> Self:
        settings = {key: form.get(key, default).strip() for key, default in _FLOW.items()}
        settings["opened"] = settings["opened"].replace("\r\n", "\n")  # As a browser sends it.
        layers = {
            id: {key: form.get(f"{id}.{key}", "").strip() for key in _LAYER_KEYS}
            for id in map(str, range(1, MAX_LAYERS + 1))
            if form.get(f"{id}.service") in KINDS
        }
        draft = cls(form.get("draft") or secrets.token_hex(4), settings, layers)
        for id in layers:
            draft._follow_renaming(id)
        return draft

    @classmethod
    def of(cls, name: str, flow: Flow, opened: str = "") -> Self:
        ids = {key: str(id) for id, key in enumerate(flow.layers, 1)}
        given = flow.model_dump(exclude_defaults=True, exclude={"layers", "budget"})
        given |= flow.budget.model_dump() if flow.budget else {}
        form = {key: spelled(key, value) for key, value in given.items()}
        for key, layer in flow.layers.items():
            given = layer.model_dump(exclude_defaults=True)
            given |= {"name": key, "upstream": ids.get(layer.upstream or "", "")}
            form |= {f"{ids[key]}.{field}": spelled(field, value) for field, value in given.items()}
        return cls.read(form | {"name": name, "opened": opened})

    def fields(self) -> dict[str, str]:
        layers = {
            f"{id}.{key}": text for id, each in self.layers.items() for key, text in each.items() if text
        }
        return {"draft": self.id} | self.settings | layers

    def add(self, service: str, upstream: str = "") -> None:
        if service not in KINDS or len(self.layers) == MAX_LAYERS:
            return
        taken = {layer[key] for layer in self.layers.values() for key in ("name", "known_as")}
        name = next(
            each for n in count(1) if (each := f"{KINDS[service].name}{n if n > 1 else ''}") not in taken
        )
        id = next(str(number) for number in count(1) if str(number) not in self.layers)
        given = {"name": name, "known_as": name, "service": service, "min": "1", "upstream": upstream}
        self.layers[id] = dict.fromkeys(_LAYER_KEYS, "") | given

    def remove(self, id: str) -> None:
        self.layers.pop(id, None)
        for layer in self.layers.values():
            if layer["upstream"] == id:
                layer["upstream"] = ""

    def feed(self, id: str, upstream: str) -> None:
        if id == upstream or not {id, upstream} <= self.layers.keys():
            return
        if self.layers[upstream]["upstream"] == id:
            self.layers[upstream]["upstream"] = ""
        self.layers[id]["upstream"] = upstream

    def share_out(self, shares: Sequence[str]) -> None:
        """`shares` follow `in_order`. A layer that gets none has the default."""
        given = dict(zip(self.in_order(), shares, strict=False))
        for id, layer in self.layers.items():
            layer["share"] = given.get(id, "")

    def in_order(self) -> list[str]:
        """The ids, from ingestion to storage."""
        return sorted(self.layers, key=lambda id: list(KINDS).index(self.layers[id]["service"]))

    def document(self, *without: str) -> dict[str, Any]:
        """The flow as rightsizer.yaml holds it, less the named keys of the flow and of its layers."""
        settings = self.settings
        flow = {
            "mode": settings["mode"],
            "max_behind": settings["max_behind"],
            "budget": settings["amount"] and {key: _typed(key, settings[key]) for key in ("amount", "per")},
            "constraints": [text.strip() for text in settings["constraints"].splitlines() if text.strip()],
            "layers": {self.layers[id]["name"]: self.layer(id, *without) for id in self.in_order()},
        }
        return {key: value for key, value in flow.items() if value and key not in without}

    def layer(self, id: str, *without: str) -> dict[str, Any]:
        fields = self.layers[id]
        given = fields | {"upstream": self.layers.get(fields["upstream"], {}).get("name", "")}
        return {
            key: _typed(key, given[key])
            for key, field in Layer.model_fields.items()
            if given[key] and given[key] != field.default and key not in without
        }

    def name_is_taken(self, id: str) -> bool:
        name = self.layers[id]["name"]
        return any(other != id and layer["known_as"] == name for other, layer in self.layers.items())

    def _follow_renaming(self, id: str) -> None:
        layer = self.layers[id]
        if self.name_is_taken(id):
            return
        with suppress(ValidationError):
            old, new = layer["known_as"], _LAYER_NAME.validate_python(layer["name"])
            self.settings["constraints"] = re.sub(
                r"[A-Za-z]\w*", lambda word: new if word[0] == old else word[0], self.settings["constraints"]
            )
            layer["known_as"] = new


def spelled(key: str, value: Any) -> str:
    """A setting's value, as a person would type it."""
    if key in _DURATIONS:
        units = [(unit, size) for unit, size in {"d": 86400, "h": 3600, "m": 60}.items() if not value % size]
        unit, size = units[0] if value and units else ("s", 1)
        return f"{value / size:.12g}{unit}"
    if key in _PERCENTAGES:
        return f"{100 * value:.12g}%"
    if isinstance(value, list):
        return "\n".join(value)
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _typed(key: str, text: str) -> object:
    """A number as one, so that YAML writes it without quotes. The models refuse what is left as text."""
    for kind in (int, float) if key in _NUMBERS else ():
        with suppress(ValueError):
            return kind(text)
    return text
