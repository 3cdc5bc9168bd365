"""The console's routes."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import Flask, Response, abort, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from rightsizer.aws.store.controls import controls_for_flow
from rightsizer.errors import BadInput
from rightsizer.flow.settings import Flow
from rightsizer_tools.console.builder import address_of, builder_page, flows_in, overrides_of
from rightsizer_tools.console.failures import EXPIRED, FAILURES, explained, forget_credentials
from rightsizer_tools.console.fleet import FleetJob, Source
from rightsizer_tools.console.guard import guard
from rightsizer_tools.console.monitor import HOURS, EntryCache, monitor_page
from rightsizer_tools.console.pages import PLOTLY, STATIC, job_page, render
from rightsizer_tools.console.spreadsheet import jobs_csv, runs_csv
from rightsizer_tools.console.stack_source import StackSource
from rightsizer_tools.console.tuning import TUNING, ChangedMeanwhile, store_tuning, tuning_from
from rightsizer_tools.statement.month import parse_month
from rightsizer_tools.statement.sheet import statement_csv
from rightsizer_tools.statement.totals import Statement

View = Callable[[], ResponseReturnValue]
RUNS_SHOWN = 120


def create_app(source: Source) -> Flask:
    app, console = Flask(__name__, static_folder=STATIC), _Console(source)
    guard(app)
    for rule, view, method in (
        ("/", console.fleet, "GET"),
        ("/jobs.csv", console.figures, "GET"),
        ("/job", console.job, "GET"),
        ("/runs.csv", console.runs, "GET"),
        ("/statement", console.statement, "GET"),
        ("/statement.csv", console.statement_figures, "GET"),
        ("/flows", console.monitor, "GET"),
        ("/flows", console.tune, "POST"),
    ):
        app.add_url_rule(rule, view_func=console.connected(view), methods=[method])
    app.add_url_rule("/builder", view_func=console.builder)
    app.add_url_rule("/builder/open", view_func=console.open_flow, methods=["GET", "POST"])
    app.add_url_rule("/static/plotly.min.js", "plotly", lambda: send_file(PLOTLY))
    for kind in (HTTPException, *FAILURES):
        app.register_error_handler(kind, console.error)
    return app


def _download(name: str, csv: bytes) -> Response:
    saved_as = {"Content-Disposition": f"attachment; filename=rightsizer-{name}.csv"}
    return Response(csv, mimetype="text/csv", headers=saved_as)


class _Console:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._stack = source if isinstance(source, StackSource) else None
        self._lock = threading.Lock()
        self._entries = EntryCache()

    def connected(self, view: View) -> View:
        @wraps(view)
        def in_turn() -> ResponseReturnValue:
            with self._lock:  # Connecting again swaps the stack under the whole process.
                if self._stack:
                    self._stack.refresh()
                return view()

        return in_turn

    def fleet(self) -> str:
        return self._page("fleet_page", jobs=self._source.jobs())

    def figures(self) -> Response:
        return _download("jobs", jobs_csv(self._source.jobs()))

    def job(self) -> str:
        job = self._named_job()
        runs = self._source.runs(job.name, RUNS_SHOWN)
        return self._page("job_page", page=job_page(self._source, job, runs, request.args.get("run", "")))

    def runs(self) -> Response:
        return _download("runs", runs_csv(self._source.runs(self._named_job().name)))

    def statement(self) -> str:
        return self._page("statement_page", statement=self._statement(), months=self._source.months())

    def statement_figures(self) -> Response:
        statement = self._statement()
        return _download(statement.month, statement_csv(statement.document()))

    def builder(self) -> str:
        # From the configuration as last read, so that only a deployed flow's last step waits on AWS.
        page = builder_page(request.args, self._stack.config if self._stack else None)
        overrides: list[str] | None = []
        if (
            self._stack
            and page["step"] == "result"
            and (name := page["draft"].settings["name"]) in page["openable"]
        ):
            try:
                with self._lock:
                    self._stack.refresh()
                    overrides = overrides_of(controls_for_flow(name), page["draft"])
            except FAILURES:
                overrides = None
        return self._page("builder", overrides=overrides, **page)

    def open_flow(self) -> ResponseReturnValue:
        if "name" in request.args:
            return self.connected(self._open_deployed)()
        text, found, problem = request.form.get("yaml", "").replace("\r\n", "\n"), {}, ""
        try:
            if request.method == "POST":
                found = {name: address_of(name, flow, text) for name, flow in flows_in(text).items()}
        except BadInput as error:
            problem = str(error)
        if len(found) == 1:
            return redirect(min(found.values()), 303)
        return self._page("builder_open", text=text, found=found, problem=problem), 400 if problem else 200

    def monitor(self) -> ResponseReturnValue:
        if not self._stack or not self._stack.config.flows:
            return self._page("no_flows", from_logs=not self._stack)
        return self._monitor(self._stack.config.flows, request.values.to_dict())

    def tune(self) -> ResponseReturnValue:
        stack = self._stack or abort(404, "Event logs hold no flows.")
        name, flow, key = self._chosen(stack.config.flows)
        form = request.form.to_dict()
        try:
            changed = store_tuning(name, key, flow.layers.get(key) or abort(400, "Name a layer."), form)
        except BadInput:
            return self._monitor(stack.config.flows, form)
        except ChangedMeanwhile as conflict:
            return self._monitor(stack.config.flows, form | conflict.form, conflict)
        if changed:
            stack.disconnect()
        outcome: dict[str, Any] = {"saved" if changed else "unchanged": key}
        return redirect(url_for("monitor", name=name, hours=form.get("hours"), **outcome), 303)

    def error(self, error: Exception) -> ResponseReturnValue:
        if isinstance(error, HTTPException):
            return render(
                "error", heading=error.name, message=error.description, source=""
            ), error.code or 500
        failure, message = explained(error)
        if failure is EXPIRED:
            with self._lock:
                forget_credentials()
        return render("error", heading=failure.heading, message=message, source=""), 502

    def _named_job(self) -> FleetJob:
        return self._source.job(request.args.get("name", "")) or abort(404, "No job has that name.")

    def _statement(self) -> Statement:
        try:
            return self._source.statement(parse_month(request.args.get("month") or self._source.months()[-1]))
        except BadInput as error:
            abort(400, str(error))

    def _open_deployed(self) -> ResponseReturnValue:
        name, flow, _ = self._chosen(self._stack.config.flows if self._stack else {})
        return redirect(address_of(name, flow))

    def _monitor(
        self, flows: dict[str, Flow], form: dict[str, str], conflict: ChangedMeanwhile | None = None
    ) -> ResponseReturnValue:
        name, flow, key = self._chosen(flows)
        hours = request.values.get("hours", type=int)
        trial, problem = None, str(conflict or "")
        try:
            if key and not conflict:
                trial = key, flow.layers[key].tuned(tuning_from(form, flow.layers[key]))
        except BadInput as error:
            problem = str(error)
        page = monitor_page(
            name, flow, hours if hours and hours in HOURS else HOURS[-1], trial, self._entries
        )
        page |= {"flows": flows, "windows": HOURS, "tuning": TUNING, "trial": key, "problem": problem}
        page |= {"form": form, "differences": conflict and conflict.differences}
        return self._page("monitor", **page), 409 if conflict else 400 if problem else 200

    def _chosen(self, flows: dict[str, Flow]) -> tuple[str, Flow, str]:
        name, key = request.values.get("name") or next(iter(flows), ""), request.values.get("layer", "")
        if name not in flows or (key and key not in flows[name].layers):
            abort(404, "No flow or layer has that name.")
        return name, flows[name], key

    def _page(self, template: str, **context: Any) -> str:
        def job_url(name: str, **more: Any) -> str:
            return url_for("job", name=name, **more)

        return render(template, source=self._source.title, job_url=job_url, **context)
