"""The CDK app and its constructs."""

from rightsizer_infra.construct import Rightsizer

__all__ = ["Rightsizer"]
