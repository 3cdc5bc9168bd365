"""The flow builder's steps: layers, each one's controller, the budget's shares, and the configuration."""

import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import yaml

from rightsizer.aws.store.controls import Controls
from rightsizer.config.loading import parse_config
from rightsizer.config.model import Config
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.errors import BadInput
from rightsizer.flow.settings import Flow
from rightsizer_tools.console.builder_fields import flow_fields, layer_fields
from rightsizer_tools.console.builder_front import Front, front_of
from rightsizer_tools.console.draft import KINDS, MAX_LAYERS, Draft, spelled
from rightsizer_tools.console.draft_mistakes import mistakes_of
from rightsizer_tools.console.draft_text import SettingChange, changes, edited, entry_text, inline

_LONGEST_ENTRY = 12_000
"""In characters. The entry travels in the page's address, which may have 65,536 once it is escaped."""
_UNUSUAL_YAML = (BadInput, LookupError, TypeError, ValueError, yaml.YAMLError)


def builder_page(form: Mapping[str, str], deployed: Config | None) -> dict[str, Any]:
    """`step` is the step that was left, and `do` the button that was pressed there."""
    draft = Draft.read(form)
    verb, _, argument = form.get("do", "").partition(" ")
    focus = _edit(draft, verb, argument)
    ids, mistakes = draft.in_order(), mistakes_of(draft)
    steps = ["layers", *ids, "budget", "result"] if ids else ["layers"]
    left = form.get("step", "")
    wanted = argument if verb == "go" else left
    wanted = wanted if wanted in steps else "layers"
    # No step is passed while it has a mistake. Fields are not called empty before the step has been tried.
    step = min([wanted, *(each.step for each in mistakes)], key=steps.index)
    tried = step not in ids or step != wanted
    shown = {each.field: each.fix for each in mistakes if each.step == step and tried}
    page: dict[str, Any] = {"front": None}
    if step in ids:
        page["groups"], focus = layer_fields(step, draft.layers[step]["service"]), f"{step}.resource"
    elif step == "budget":
        front = _front(draft, fits=not shown) if shown.keys() <= {"shares"} else None
        page |= {"groups": flow_fields(draft), "front": front}
        focus = "shares" if front and verb and left == step else "amount"
    elif step == "result":
        page |= _result(draft, deployed)
    return page | {
        "draft": draft,
        "steps": steps,
        "step": step,
        "kinds": KINDS,
        "capped": _capped(draft, step),
        "full": len(ids) == MAX_LAYERS,
        "mistakes": shown,
        "focus": next(filter(None, shown), focus),
        "openable": {name: f"/builder/open?name={name}" for name in (deployed.flows if deployed else {})},
    }


def address_of(name: str, flow: Flow, pasted: str = "") -> str:
    entry = yaml.safe_dump({name: Draft.of(name, flow).document()}, sort_keys=False)
    with suppress(*_UNUSUAL_YAML):
        written = entry_text(pasted, name) if pasted else entry
        entry = written if len(written) <= _LONGEST_ENTRY and flows_in(written) == {name: flow} else entry
    return f"/builder?{urlencode(Draft.of(name, flow, entry).fields())}"


def overrides_of(controls: Controls, draft: Draft) -> list[str]:
    """What operators have set on the deployed flow, where that beats the draft."""
    flow = Flow.model_validate(draft.document())
    found = [
        f"{name} keeps its {key} of {spelled(key, value)}"
        for name, tuning in controls.tuning.items()
        for key, value in tuning.items()
        if name in flow.layers and getattr(flow.layers[name], key) != value
    ]
    if controls.mode and controls.mode != flow.mode:
        found.append(f"the flow stays in {controls.mode} mode")
    return [*found, "the flow stays paused"] if controls.paused else found


def flows_in(text: str) -> dict[str, Flow]:
    """Of a whole rightsizer.yaml or a part. The rest is not looked at, since it may name other files."""
    document = parse_yaml(text, "The YAML")
    if any("layers" in each for each in _values(document)):  # what stands under `flows:`
        document = {"flows": document}
    if not isinstance(document, dict) or not isinstance(flows := document.get("flows"), dict) or not flows:
        raise BadInput("The YAML holds no flow. Paste it from the line `flows:` on.")
    # A Spark layer's job may be listed in a part that was left out.
    resources = [_values(flow.get("layers")) for flow in _values(flows)]
    jobs = [each.get("resource") for layers in resources for each in layers if each.get("service") == "spark"]
    return parse_config({"flows": flows, "jobs": {str(job): {} for job in jobs}}, "The YAML").flows


def _values(mapping: object) -> list[dict[str, Any]]:
    return [each for each in mapping.values() if isinstance(each, dict)] if isinstance(mapping, dict) else []


def _edit(draft: Draft, verb: str, argument: str) -> str:
    """Returns the control that the keyboard is left on."""
    subject, _, upstream = argument.partition(" ")
    if verb == "add":
        draft.add(subject, upstream)
        return f"{MAX_LAYERS}.upstream" if len(draft.layers) == MAX_LAYERS else subject
    if verb == "feed":
        draft.feed(subject, upstream)
        return f"{subject}.upstream"
    if verb == "remove" and subject in draft.layers:
        service = draft.layers[subject]["service"]
        draft.remove(subject)
        return service
    if verb == "pick":
        draft.share_out(argument.split(","))
    return "1.upstream" if len(draft.layers) == MAX_LAYERS else "kinesis"


def _front(draft: Draft, fits: bool) -> Front | None:
    """Shares that no longer fit stay in the draft, until others are picked."""
    if not draft.settings["amount"]:
        return None
    picked = tuple(Flow.model_validate(draft.document()).ceilings().values()) if fits else None
    return front_of(Flow.model_validate(draft.document("share")), picked)


def _capped(draft: Draft, step: str) -> dict[str, tuple[int, int]]:
    """The layers of this step that a written share keeps below their `max`, with both."""
    layers = {
        draft.layers[id]["name"]: draft.layer(id) for id in draft.layers if step in (id, "budget", "result")
    }
    sizes = {name: (layer.get("share"), layer.get("max")) for name, layer in layers.items()}
    return {
        name: (share, most)
        for name, (share, most) in sizes.items()
        if isinstance(share, int) and isinstance(most, int) and share < most
    }


def _entry(draft: Draft, flow: Flow) -> tuple[str, list[SettingChange] | None]:
    """The flow's YAML, and what differs from the one that was opened, if any was."""
    name, opened, document = draft.settings["name"], draft.settings["opened"] + "\n", draft.document()
    entry, differences = yaml.safe_dump({name: document}, sort_keys=False), None
    with suppress(*_UNUSUAL_YAML):
        ((old_name, old),) = flows_in(opened).items()
        edits = list(changes(Draft.of(old_name, old).document(), document))
        ceilings = changes(old.ceilings(), flow.ceilings())
        differences = edits + [each._replace(path=(*each.path, "can grow to")) for each in ceilings]
        if flows_in(in_place := edited(opened, name, edits)) == {name: flow}:
            entry = in_place
    return entry, differences


def _row(change: SettingChange) -> tuple[str, ...]:
    values = ("not set" if each is None else inline(each) for each in (change.before, change.after))
    return " ".join(change.path).removeprefix("layers "), *values


def _result(draft: Draft, deployed: Config | None) -> dict[str, Any]:
    name, config = draft.settings["name"], deployed or Config()
    flow = Flow.model_validate(draft.document())
    layers, (entry, differences) = flow.layers.values(), _entry(draft, flow)
    jobs = {layer.resource for layer in layers if layer.service == "spark"} - config.jobs.keys()
    identities = {layer.identity for layer in layers}
    return {
        "yaml": "flows:\n" + textwrap.indent(entry, "  "),
        "differences": None if differences is None else [*map(_row, differences)],
        "unlisted": jobs and yaml.safe_dump({"jobs": {job: {"policy": {"mode": "shadow"}} for job in jobs}}),
        "rivals": [
            other
            for other, flow in config.flows.items()
            if other != name and identities & {layer.identity for layer in flow.layers.values()}
        ],
    }
