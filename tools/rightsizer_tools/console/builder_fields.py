"""The fields of the builder's steps."""

from typing import Any, NamedTuple, get_args

from rightsizer.flow.services import SERVICES
from rightsizer.flow.settings import Flow, Layer
from rightsizer_tools.console.draft import KINDS, Draft, spelled


class Field(NamedTuple):
    name: str
    """In the form: a key of the flow, or a layer's id and key."""
    label: str
    help: str = ""
    placeholder: str = ""
    choices: dict[str, str] = {}
    required: bool = False

    @property
    def key(self) -> str:
        return self.name.rpartition(".")[2]


def layer_fields(id: str, service: Any) -> dict[str, list[Field]]:
    def described(key: str, label: str = "", default: object = None) -> Field:
        field = Layer.model_fields[key]
        choices = get_args(field.annotation) if key in ("controller", "capacity") else ()
        text = (field.description or "").removeprefix("Flink: ").removeprefix("Spark: ").replace("`", "")
        default = default or field.default
        return Field(
            f"{id}.{key}",
            label or key.replace("_", " ").capitalize(),
            text[:1].upper() + text[1:],
            spelled(key, default) if default else "",
            {choice: choice for choice in choices},
        )

    facts, kind = SERVICES[service], KINDS[service]
    price = "The default is the us-east-1 list price." if facts.price else "A budget needs it."
    groups = {
        "Resource": [
            Field(f"{id}.name", "Layer name", "What constraints and the monitor call it.", required=True),
            Field(f"{id}.resource", f"{kind.title} name", "Its name, not an ARN.", required=True),
            *map(described, kind.keys),
        ],
        "Size": [
            Field(f"{id}.min", f"Fewest {facts.unit}", "min: it never goes below this.", required=True),
            Field(f"{id}.max", f"Most {facts.unit}", "max: it never goes above this.", required=True),
            described("safe", "Safe size"),
            Field(
                f"{id}.share",
                "Share",
                "It never grows past this, with or without a budget. Picking a point sets it.",
            ),
            Field(f"{id}.price", "Price", f"Dollars per unit-hour. {price}"),
        ],
    }
    if service == "spark":  # It is sized before each run, and has no controller.
        return groups
    tuning = [described(key) for key in ("controller", "max_unserved", "target", "gain", "period")]
    return groups | {"Controller": [*tuning, described("lag", "Resize time", facts.lag_s)]}


def flow_fields(draft: Draft) -> dict[str, list[Field]]:
    modes = {"shadow": "shadow: only record", "apply": "apply: resize", "off": "off: do nothing"}
    spans = {"1h": "hour", "1d": "day", "7d": "week", "30d": "30 days"}
    spans.setdefault(draft.settings["per"], draft.settings["per"])
    behind = Flow.model_fields["max_behind"]
    services: dict[str, Any] = {id: draft.layers[id]["service"] for id in draft.in_order()}
    return {
        "Flow": [
            Field("name", "Flow name", required=True),
            Field("mode", "Mode", choices=modes),
            Field(
                "max_behind", "Max behind", behind.description or "", spelled("max_behind", behind.default)
            ),
        ],
        "Budget": [
            Field("amount", "Budget, $", placeholder="none"),
            Field("per", "Per", choices=spans),
            *(
                Field(f"{id}.price", f"Price of {draft.layers[id]['name']}", "Dollars per unit-hour.")
                for id, service in services.items()
                if not SERVICES[service].price
            ),
            Field("constraints", "Constraints", "On the shares, one a line.", "5*workers >= stream"),
        ],
    }
