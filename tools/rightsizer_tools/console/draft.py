"""A flow that is being built. It travels in the builder's form, so the server keeps nothing."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, Self

import yaml
from pydantic import ValidationError

from rightsizer.config.loading import parse_config
from rightsizer.config.mistakes import mistakes_in
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.flow.settings import Flow, Layer

MAX_LAYERS = 16


class Kind(NamedTuple):
    title: str
    lane: str
    name: str
    """For a new layer."""
    keys: tuple[str, ...] = ()
    """The settings that only this service has."""


KINDS = {
    "kinesis": Kind("Kinesis stream", "Ingestion", "stream"),
    "ecs": Kind("ECS service", "Analytics", "workers", ("cluster",)),
    "autoscaling": Kind("Auto Scaling group", "Analytics", "group"),
    "flink": Kind("Flink application", "Analytics", "flink", ("min_interval", "daily_resizes")),
    "spark": Kind("Spark job", "Analytics", "job", ("duty", "window", "run_time")),
    "dynamodb": Kind("DynamoDB table", "Storage", "table", ("index", "capacity")),
}
_FLOW = {"name": "my-flow", "mode": "shadow", "amount": "", "per": "1d", "constraints": "", "shares": ""}
_NUMBERS = {"min", "max", "safe", "price", "gain", "daily_resizes", "amount"}
_LAYER_KEYS = ("name", *(key for key in Layer.model_fields if key != "share"))


@dataclass
class Draft:
    settings: dict[str, str]
    layers: dict[str, dict[str, str]]
    """By an id that outlives renaming. `upstream` holds an id too."""

    @classmethod
    def read(cls, form: Mapping[str, str]) -> Self:
        settings = {key: form.get(key, default).strip() for key, default in _FLOW.items()}
        layers = {
            id: {key: form.get(f"{id}.{key}", "").strip() for key in _LAYER_KEYS}
            for id in map(str, range(1, MAX_LAYERS + 1))
            if form.get(f"{id}.service") in KINDS
        }
        return cls(settings, layers)

    def fields(self) -> dict[str, str]:
        layers = self.layers.items()
        return self.settings | {
            f"{id}.{key}": text for id, each in layers for key, text in each.items() if text
        }

    def add(self, service: str, upstream: str = "") -> None:
        if service not in KINDS or len(self.layers) == MAX_LAYERS:
            return
        taken = {layer["name"] for layer in self.layers.values()}
        name = next(
            each for n in count(1) if (each := f"{KINDS[service].name}{n if n > 1 else ''}") not in taken
        )
        id = next(str(number) for number in count(1) if str(number) not in self.layers)
        given = {"name": name, "service": service, "min": "1", "upstream": upstream}
        self.layers[id] = dict.fromkeys(_LAYER_KEYS, "") | given
        self.settings["shares"] = ""

    def remove(self, id: str) -> None:
        self.layers.pop(id, None)
        for layer in self.layers.values():
            if layer["upstream"] == id:
                layer["upstream"] = ""
        self.settings["shares"] = ""

    def in_order(self) -> list[str]:
        """The ids, from ingestion to storage."""
        return sorted(self.layers, key=lambda id: list(KINDS).index(self.layers[id]["service"]))

    def mistakes(self, id: str) -> Iterator[tuple[str, str]]:
        """One layer's, as (key, fix). The key is empty for one that concerns several."""
        name = self.layers[id]["name"]
        if any(other != id and layer["name"] == name for other, layer in self.layers.items()):
            yield "name", "another layer has this name"
        # Through YAML, which decides how a value is read when it comes to be deployed.
        layer = parse_yaml(yaml.safe_dump(self._layer(id) | {"upstream": None}), "The layer")
        try:
            Flow.model_validate({"layers": {name: layer}})
        except ValidationError as error:
            for detail, text in zip(error.errors(), mistakes_in(error, Flow), strict=True):
                key = str(detail["loc"][2]) if len(detail["loc"]) > 2 else ""
                fix = "fill this in" if detail["type"] == "missing" else text.split(": ", 1)[1]
                yield key.replace("[key]", "name"), fix.partition(", unable to parse")[0]

    def checked(self, shares: tuple[int, ...] = ()) -> tuple[Flow, str]:
        """The flow and its YAML, which passed what `validate` checks. `shares` follow `in_order`."""
        settings, ids = self.settings, self.in_order()
        layers = {self.layers[id]["name"]: self._layer(id) for id in ids}
        for layer, share in zip(layers.values(), shares, strict=False):
            layer["share"] = share
        flow: dict[str, Any] = {"mode": settings["mode"]}
        if settings["amount"]:
            flow["budget"] = {key: _typed(key, settings[key]) for key in ("amount", "per")}
        if constraints := [text.strip() for text in settings["constraints"].splitlines() if text.strip()]:
            flow["constraints"] = constraints
        text = yaml.safe_dump({"flows": {settings["name"]: flow | {"layers": layers}}}, sort_keys=False)
        # Listing a job switches its sizing on, unless the entry says otherwise.
        if spark := [layer["resource"] for layer in layers.values() if layer["service"] == "spark"]:
            jobs = {"jobs": {job: {"policy": {"mode": "shadow"}} for job in spark}}
            text += f"\n# Leave out a job that you already list.\n{yaml.safe_dump(jobs)}"
        return parse_config(parse_yaml(text, "The flow"), "The flow").flows[settings["name"]], text

    def _layer(self, id: str) -> dict[str, Any]:
        fields = self.layers[id]
        upstream = self.layers.get(fields["upstream"], {}).get("name", "")
        given = fields | {"name": "", "upstream": upstream}
        return {
            key: _typed(key, text)
            for key, text in given.items()
            if text and text != Layer.model_fields[key].default
        }


def _typed(key: str, text: str) -> object:
    """A number as one, so that YAML writes it without quotes. The models refuse what is left as text."""
    for kind in (int, float) if key in _NUMBERS else ():
        with suppress(ValueError):
            return kind(text)
    return text
