"""The CDK app. `cdk deploy -c config=other.yaml` deploys another file."""

import sys

import aws_cdk as cdk

from rightsizer.config.loading import load_config
from rightsizer.config.model import Config
from rightsizer.errors import BadInput
from rightsizer_infra import Rightsizer


def add_stack(app: cdk.App, config: Config) -> cdk.Stack:
    stack = cdk.Stack(app, config.name, description="Rightsizer: sizes Spark runs on EMR on EKS")
    rightsizer = Rightsizer(stack, "Rightsizer", config)
    cdk.CfnOutput(stack, "StateMachine", value=rightsizer.state_machine.state_machine_arn)
    cdk.CfnOutput(stack, "Alerts", value=rightsizer.topic.topic_arn)
    return stack


def main() -> None:
    app = cdk.App()
    try:
        add_stack(app, load_config(app.node.try_get_context("config") or "rightsizer.yaml"))
    except BadInput as error:
        sys.exit(f"Error: {error}")
    app.synth()


if __name__ == "__main__":
    main()
