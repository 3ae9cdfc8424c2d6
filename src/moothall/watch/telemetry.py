"""Traces and metrics, sent by OTLP over HTTP. Importing this needs the extra `telemetry`.

The providers are not made the global ones, so that no library's spans carry exceptions' messages or a client's words.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Thread

from opentelemetry.context import get_current
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from moothall import __version__
from moothall.watch.visits import Visit

FLUSH_SECONDS = 2  # that stopping waits for the collector
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Telemetry:
    def __init__(self, traces: bool, metrics: bool) -> None:
        own = Resource.create({"service.name": "moothall", "service.version": __version__})
        resource = own.merge(OTELResourceDetector().detect())  # the operator's variables win
        self._traces = TracerProvider(resource=resource, shutdown_on_exit=False)
        if traces:
            self._traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        readers = [PeriodicExportingMetricReader(OTLPMetricExporter())] if metrics else []
        self._metrics = MeterProvider(readers, resource, shutdown_on_exit=False)
        self._tracer, meter = self._traces.get_tracer("moothall"), self._metrics.get_meter("moothall")
        self._durations = {
            kind: meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=_BUCKETS)
            for kind, name in (("request", "http.server.request.duration"), ("tool", "mcp.server.operation.duration"))
        }
        self._refusals = meter.create_counter("moothall.refusals", "{refusal}")
        self._waiters = meter.create_up_down_counter("moothall.waiters", "{waiter}")

    @contextmanager
    def measuring(self, visit: Visit, carrier: Mapping[str, object]) -> Iterator[None]:
        named = {"traceparent": parent} if isinstance(parent := carrier.get("traceparent"), str) else {}
        context = TraceContextTextMapPropagator().extract(named, get_current())
        with self._tracer.start_as_current_span(
            visit.kind, context, SpanKind.SERVER, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield
            finally:
                attributes = _attributes(visit)
                name = (visit.method, visit.route) if visit.kind == "request" else ("tools/call", visit.tool)
                span.update_name(" ".join(filter(None, name)))
                span.set_attributes(attributes)
                if visit.error or (visit.status or 0) >= 500:
                    span.set_status(StatusCode.ERROR)
                self._durations[visit.kind].record(visit.seconds, attributes)
                if visit.refusal and visit.status != 200:  # such a request only carried a tool's, which is counted
                    self._refusals.add(1, {"moothall.refusal": visit.refusal})

    @contextmanager
    def waiting(self, kind: str) -> Iterator[None]:
        self._waiters.add(1, {"moothall.wait": kind})
        try:
            yield
        finally:
            self._waiters.add(-1, {"moothall.wait": kind})

    def close(self) -> None:
        """Send what is left. The exporters would go on trying a dead collector for longer than a stop may take."""
        threads = [Thread(target=provider.shutdown, daemon=True) for provider in (self._traces, self._metrics)]
        give_up = time.monotonic() + FLUSH_SECONDS
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(give_up - time.monotonic())


def _attributes(visit: Visit) -> dict[str, str | int]:
    of_http = {
        "http.request.method": visit.method,
        "http.route": visit.route,
        "http.response.status_code": visit.status,
        "moothall.call": visit.call,
    }
    of_mcp = {"mcp.method.name": "tools/call", "gen_ai.tool.name": visit.tool}
    outcome = {"moothall.refusal": visit.refusal, "error.type": visit.error}
    pairs = (*(of_http if visit.kind == "request" else of_mcp).items(), *outcome.items())
    return {name: value for name, value in pairs if value}
