"""The one point that every AWS call passes, on its way to moto or to a stand-in for what moto lacks."""

import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn
from unittest.mock import patch

from botocore import xform_name
from botocore.client import BaseClient
from botocore.exceptions import ClientError
from botocore.validate import validate_parameters


@dataclass(frozen=True)
class Call:
    service: str
    operation: str
    params: dict[str, Any]
    caller: str | None
    """The handler's module, or None for a call from outside the stack."""


Interceptor = Callable[[Call, Callable[[], Any]], Any]
"""Takes a call and a function that makes it. It may refuse the call, answer it, or inspect the reply."""


def refuse(code: str, message: str = "", operation: str = "") -> NoReturn:
    raise ClientError({"Error": {"Code": code, "Message": message}}, operation)


class Calls:
    def __init__(self) -> None:
        self.caller: str | None = None
        self.interceptors: list[Interceptor] = []
        """The first is outermost."""
        self.stand_ins: dict[str, object] = {}
        """By service. A method named as boto3 names the operation answers in moto's place."""

    def installed(self) -> AbstractContextManager[Any]:
        to_moto = BaseClient._make_api_call  # type: ignore[attr-defined]

        def make_call(client: Any, operation: str, params: dict[str, Any]) -> Any:
            model = client.meta.service_model
            proceed: Callable[[], Any] = partial(to_moto, client, operation, params)
            if method := getattr(self.stand_ins.get(model.service_name), xform_name(operation), None):
                if operation == "StartJobRun":
                    params = {"clientToken": str(uuid.uuid4()), **params}  # as botocore would have
                validate_parameters(params, model.operation_model(operation).input_shape)
                proceed = partial(method, **params)
            call = Call(model.service_name, operation, params, self.caller)
            for interceptor in reversed(self.interceptors):
                proceed = partial(interceptor, call, proceed)
            return proceed()

        return patch.object(BaseClient, "_make_api_call", make_call)
