"""The arguments and tables that the control commands share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import click

from rightsizer.aws.store.controls import Scope
from rightsizer.config.model import Config
from rightsizer.config.patterns import is_pattern
from rightsizer.spark.size import describe
from rightsizer_tools.checks.finding import some
from rightsizer_tools.control.layers import LayerSize
from rightsizer_tools.control.names import chosen, scope_of
from rightsizer_tools.control.roster import Member, roster
from rightsizer_tools.control.sizes import JobSize
from rightsizer_tools.terminal import out, print_table, printable
from rightsizer_tools.wording import count

flow_option = click.option(
    "--flow", "is_flow", is_flag=True, help="NAME is a flow. Needed only where a job has the same name."
)
team_option = click.option("--team", help="The team's jobs. With a pattern, those of them that match it.")


@dataclass(frozen=True)
class Subject:
    """What a control command acts on."""

    scope: Scope
    name: str = ""
    """As typed: a name or a pattern."""
    team: str | None = None
    members: Sequence[Member] = ()
    """The jobs that a pattern or a team chose. Empty for a single name."""

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members] or [self.name]

    @property
    def jobs(self) -> list[str]:
        return self.names if self.scope == "job" else []

    def __str__(self) -> str:
        if self.members:
            return f"{count(len(self.members), 'job')}: {some(self.names)}"
        return f"the {self.scope} {self.name}" if self.name else "everything"

    def document(self) -> dict[str, object]:
        return {"scope": self.scope, "name": self.name, "team": self.team, "jobs": self.jobs}


def subject_options(command: Callable[..., None]) -> Callable[..., None]:
    everything = click.option("--all", "everything", is_flag=True, help="Every job and flow.")
    return click.argument("name", required=False)(team_option(everything(flow_option(command))))


def subject(name: str | None, team: str | None, everything: bool, is_flow: bool, config: Config) -> Subject:
    if everything == (name is not None or team is not None) or (everything and is_flow):
        raise click.UsageError("Give the NAME of a job or flow, a pattern or --team, or else --all.")
    if everything:
        return Subject("everything")
    if name is not None and team is None and not is_pattern(name):
        return Subject(scope_of(name, config, is_flow), name)
    if is_flow:
        raise click.UsageError("Patterns and --team choose jobs, never flows. Give the flow's name.")
    return Subject("job", name or "", team, chosen(roster(config), name, team))


def say(text: str) -> None:
    out.print(printable(text), soft_wrap=True)


def print_grown(sizes: Sequence[JobSize]) -> None:
    if not sizes:
        return
    rows = [(each.job, describe(each.requested), describe(each.size)) for each in sizes]
    print_table(("Job", "Asks for", "Was given"), rows, "Jobs that were given more than they ask for")
    say("Warning: these jobs may fail on their own requests.")
    say("To keep a job's larger size, add its options below to the end of its sparkSubmitParameters.")
    say("Also remove flags such as --executor-memory and --num-executors, since a flag beats --conf.")
    for each in sizes:
        say(f"  {each.job}: {' '.join(f'--conf {key}={value}' for key, value in each.conf.items())}")


def print_layers(layers: Sequence[LayerSize]) -> None:
    if layers:
        rows = [(each.flow, each.layer, each.units, each.safe, _next_move(each)) for each in layers]
        print_table(("Flow", "Layer", "Units", "Safe", "Next"), rows)


def _next_move(layer: LayerSize) -> str:
    if layer.moving and layer.units != layer.safe:
        return "goes to its safe size"
    return "stays" if layer.settled or layer.moving else "stays too small: the flow's mode is not apply"
