"""Alarms to the alerts topic."""

from collections.abc import Mapping

import aws_cdk as cdk
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_iam as iam
from aws_cdk import aws_sns as sns
from constructs import Construct


class Alarms(Construct):
    def __init__(self, scope: Construct, topic: sns.Topic) -> None:
        super().__init__(scope, "Alarms")
        self._topic = topic
        # Insisting on TLS replaces the topic's default policy, which had let alarms publish.
        own_account: Mapping[str, object] = {
            "StringEquals": {"aws:SourceAccount": cdk.Stack.of(self).account}
        }
        topic.add_to_resource_policy(
            iam.PolicyStatement(
                principals=[iam.ServicePrincipal("cloudwatch.amazonaws.com")],
                actions=["sns:Publish"],
                resources=[topic.topic_arn],
                conditions=own_account,
            )
        )

    def add(self, name: str, metric: cloudwatch.Metric, meaning: str, periods: int = 1) -> None:
        """Sounds when the metric is above zero for so many five-minute periods in a row."""
        alarm = metric.create_alarm(
            self,
            name,
            alarm_description=meaning,
            threshold=1,
            evaluation_periods=periods,
            treat_missing_data=cloudwatch.TreatMissingData.NOT_BREACHING,
        )
        alarm.add_alarm_action(actions.SnsAction(self._topic))
