"""Turning telemetry on, if the standard `OTEL_…` variables ask for it."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from moothall.rules.refusal import Refusal
from moothall.rules.text import one_line
from moothall.watch.visits import start_watching

_OR_OFF = "or set OTEL_SDK_DISABLED=true"


@contextmanager
def exporting_telemetry() -> Iterator[None]:
    traces, metrics = _is_wanted("TRACES"), _is_wanted("METRICS")
    if not (traces or metrics):
        yield
        return
    try:
        from moothall.watch.telemetry import Telemetry
    except ImportError as error:
        problem = f"An OTLP endpoint is set, which needs the extra `telemetry`, and {error.name} cannot be imported."
        fix = f"Install moothall[telemetry] from the same clone, wheel or git URL, {_OR_OFF}."
        raise Refusal("no_extra", problem, fix) from None
    _check_headers()
    try:
        telemetry = Telemetry(traces, metrics)
    except ValueError as error:
        problem = f"OpenTelemetry cannot use an OTEL_… variable: {one_line(str(error), 200).rstrip('.')}."
        raise Refusal("bad_setting", problem, f"Mend it, {_OR_OFF}.") from None
    with closing(telemetry):
        start_watching(telemetry)
        yield


def _check_headers() -> None:
    """The SDK would leave out one that it cannot read, and log it whole, with the collector's key."""
    from opentelemetry.util.re import parse_env_headers

    logging.getLogger(parse_env_headers.__module__).disabled = True
    for name in (f"OTEL_EXPORTER_OTLP_{signal}HEADERS" for signal in ("", "TRACES_", "METRICS_")):
        headers = filter(str.strip, os.environ.get(name, "").split(","))
        if not all(parse_env_headers(each, liberal=True) for each in headers):
            fix = "Write it like Authorization=Bearer%20KEY,team=shop."
            raise Refusal("bad_setting", f"{name} is not a list of name=value.", fix)


def _is_wanted(signal: str) -> bool:
    def setting(name: str) -> str:
        return _variable(f"EXPORTER_OTLP_{signal}_{name}") or _variable(f"EXPORTER_OTLP_{name}")

    if _variable("SDK_DISABLED") == "true" or _variable(f"{signal}_EXPORTER") == "none" or not setting("ENDPOINT"):
        return False
    if not setting("ENDPOINT").startswith(("http://", "https://")):
        raise Refusal("bad_setting", "The OTLP endpoint is not an http or https address.", f"Mend it, {_OR_OFF}.")
    if setting("PROTOCOL") not in ("", "http/protobuf"):
        fix = f"Set OTEL_EXPORTER_OTLP_PROTOCOL to that and use the collector's HTTP port, {_OR_OFF}."
        raise Refusal("bad_setting", "moothall sends OTLP only as http/protobuf.", fix)
    return True


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()
