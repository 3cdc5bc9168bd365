"""A stand-in for kube-apiserver and etcd, with one namespace. It starts at once and needs no download."""

import base64
import hashlib
import json
import math
import secrets
import struct
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from rightsizer_tools.local.kubernetes.client import Api, Manifest
from rightsizer_tools.local.kubernetes.objects import Objects
from rightsizer_tools.local.kubernetes.pod import Pod

_KINDS = {
    "pods": "Pod",
    "configmaps": "ConfigMap",
    "services": "Service",
    "persistentvolumeclaims": "PersistentVolumeClaim",
}
# RFC 6455
_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_TEXT, _CLOSE, _PONG = 0x81, 0x88, 0x8A


@contextmanager
def stand_in_api(quota_mib: float = math.inf) -> Iterator[Api]:
    """`quota_mib` is a ResourceQuota on the executors' memory. A pod that would pass it is refused."""
    # Whoever can make a pod can run a program as this user, so even loopback callers need a token.
    objects, token = Objects(), secrets.token_hex(16)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, objects, token, quota_mib)) as server:
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield Api(server.server_port, token)
        finally:
            objects.close()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, objects: Objects, token: str, quota_mib: float, *connection: Any) -> None:
        self._objects, self._token, self._quota_mib = objects, token, quota_mib
        with suppress(ConnectionError):  # drivers get killed
            super().__init__(*connection)

    def _serve(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        kind, name, part, *_ = *url.path.split("/")[5:], "", "", ""
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not secrets.compare_digest(self.headers["Authorization"] or "", f"Bearer {self._token}"):
            status, answer = _refusal(HTTPStatus.UNAUTHORIZED)
        elif kind not in _KINDS:
            status, answer = _refusal(HTTPStatus.NOT_FOUND)
        elif query.get("watch") == "true":
            return self._watch(kind, query)
        else:
            with self._objects.changed:
                status, answer = self._answer(kind, name, part, query, json.loads(sent or "{}"))
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        return None

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _answer(
        self, kind: str, name: str, part: str, query: Mapping[str, str], body: Any
    ) -> tuple[HTTPStatus, Manifest]:
        objects = self._objects
        item = objects.by_kind[kind].get(name)
        is_apply = "apply-patch" in self.headers.get("Content-Type", "")
        if (self.command == "POST" and not name) or (is_apply and not item):
            if body["metadata"]["name"] in objects.by_kind[kind]:
                return _refusal(HTTPStatus.CONFLICT)
            if kind == "pods" and self._passes_quota(body):
                return _refusal(HTTPStatus.FORBIDDEN)
            return HTTPStatus.CREATED, objects.create(kind, body | {"apiVersion": "v1", "kind": _KINDS[kind]})
        if not name:
            items = objects.select(kind, query)
            for each in items if self.command == "DELETE" else []:
                objects.delete(kind, each, body.get("gracePeriodSeconds"))
            listing = {"kind": f"{_KINDS[kind]}List", "metadata": {"resourceVersion": objects.version}}
            return HTTPStatus.OK, {"apiVersion": "v1", **listing, "items": items}
        if not item:
            return _refusal(HTTPStatus.NOT_FOUND)
        if self.command == "DELETE":
            item = objects.delete(kind, item, body.get("gracePeriodSeconds"))
        elif part == "binding":
            item = objects.patch(kind, item, {"spec": {"nodeName": body["target"]["name"]}})
        elif self.command != "GET":
            item = objects.patch(kind, item, body)
        return HTTPStatus.OK, item

    def _passes_quota(self, new: Manifest) -> bool:
        query = {
            "labelSelector": "spark-role=executor",
            "fieldSelector": "status.phase notin (Succeeded,Failed)",
        }
        if self._quota_mib == math.inf or new["metadata"].get("labels", {}).get("spark-role") != "executor":
            return False
        pods = [*self._objects.select("pods", query), new]
        return sum(Pod(each, 0).memory_mib for each in pods) > self._quota_mib

    def _watch(self, kind: str, query: Mapping[str, str]) -> None:
        key = hashlib.sha1(f"{self.headers['Sec-WebSocket-Key']}{_WEBSOCKET_GUID}".encode()).digest()
        self.send_response(HTTPStatus.SWITCHING_PROTOCOLS)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(key).decode())
        self.end_headers()
        self.close_connection = True
        threading.Thread(target=self._send_events, args=(kind, query), daemon=True).start()
        # A watcher sends only pings and a close, which are short and masked.
        while len(head := self.rfile.read(2)) == 2:
            mask = self.rfile.read(4)
            payload = bytes(byte ^ mask[at % 4] for at, byte in enumerate(self.rfile.read(head[1] & 0x7F)))
            self._send_frame(_CLOSE if head[0] == _CLOSE else _PONG, payload)
            if head[0] == _CLOSE:
                return

    def _send_events(self, kind: str, query: Mapping[str, str]) -> None:
        with suppress(OSError):
            for event in self._objects.watch(kind, query):
                self._send_frame(_TEXT, json.dumps(event).encode())

    def _send_frame(self, opcode: int, payload: bytes) -> None:
        size = len(payload)
        if size < 126:
            head = struct.pack("!BB", opcode, size)
        elif size < 2**16:
            head = struct.pack("!BBH", opcode, 126, size)
        else:
            head = struct.pack("!BBQ", opcode, 127, size)
        self.connection.sendall(head + payload)

    def log_message(self, *_: Any) -> None:
        pass


def _refusal(status: HTTPStatus) -> tuple[HTTPStatus, Manifest]:
    reason = {"reason": status.phrase.replace(" ", ""), "message": status.phrase, "code": status.value}
    return status, {"apiVersion": "v1", "kind": "Status", "status": "Failure", **reason}
