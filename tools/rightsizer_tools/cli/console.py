"""`rightsizer console`: the web pages, on loopback."""

import logging
import socket
from typing import Any

import click
from werkzeug.serving import make_server

from rightsizer.errors import WorkFailed
from rightsizer_tools.cli.source_options import open_source, source_options
from rightsizer_tools.console.app import create_app
from rightsizer_tools.terminal import json_option, out, print_json

_LOOPBACK = "127.0.0.1"


@click.command()
@source_options
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8750, show_default=True, help="0 picks a free one."
)
@click.option("--open", "in_browser", is_flag=True, help="Open it in your browser.")
@json_option
def command(port: int, in_browser: bool, as_json: bool, **options: Any) -> None:
    """Browse jobs, build flows and watch them, in a web page that only this machine can reach.

    It shows the deployed stack, or else --local, --demo or LOG: files, folders and s3:// URIs.
    """
    try:
        # The port is taken first, so that nobody waits minutes for logs only to find it in use.
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise WorkFailed(
            f"Port {port} can't be used: {error.strerror}. Choose another with --port."
        ) from None
    with listener, open_source(**options) as source:
        logging.getLogger("werkzeug").setLevel(logging.WARNING)
        server = make_server(_LOOPBACK, port, create_app(source), threaded=True, fd=listener.fileno())
        url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        if as_json:
            print_json({"url": url})
        else:
            out.print(f"The console is at {url} until you press Ctrl+C.")
        if in_browser:
            click.launch(url)
        server.serve_forever()
