"""Being a module."""

from __future__ import annotations

import inspect
import math
import signal
import sys
import threading
import time
import traceback
from ctypes import POINTER, byref, c_void_p
from dataclasses import dataclass
from typing import Any, Callable, Mapping, Optional, TypeVar

from ._client import Client
from ._library import ROLES, SLICE_S, STATUSES, TYPES, Error, EventType, Method, ModuleOptions
from ._library import RawDelivery, check, decoded, encoded, lib, text

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass(frozen=True)
class Delivery:
    """The event or call that is being handled."""

    name: str
    source: str
    missed: int  # Events that were lost just before this one.


def _choose(choices: Mapping[str, int], what: str, name: str) -> int:
    if name not in choices:
        raise ValueError(f"there is no {what} {name!r}; there are {', '.join(choices)}")
    return choices[name]


def _event_type(name: str, type: str) -> EventType:
    if "{" in type:
        return EventType(text(name), TYPES["map"], text(type))
    return EventType(text(name), _choose(TYPES, "type", type))


class Module:
    """A module in this process. Declare its handlers, then call `run`.

    A world's `process:` entry gives it its name. Any other `name` is created if it is missing, in
    `environment`. `produces` maps events to their types, which connections then check.
    """

    def __init__(self, name: Optional[str] = None, *, environment: Optional[str] = None,
                 produces: Optional[Mapping[str, str]] = None,
                 client: Optional[Client] = None) -> None:
        self.client = client or Client()
        self.delivery = Delivery("", "", 0)
        self._names = (text(name), text(environment))
        self._produces = [_event_type(*event) for event in (produces or {}).items()]
        self._consumes: dict[str, EventType] = {}
        self._offered: dict[str, Method] = {}
        self._consumers: dict[str, list[Callable[[Any], Any]]] = {}
        self._methods: dict[str, Callable[..., Any]] = {}
        self._module = c_void_p()
        self._is_stopping = False

    def __enter__(self) -> Module:
        self._serve()
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def on(self, event: str, type: str = "any") -> Callable[[Handler], Handler]:
        """A decorator for a consumer of `event`, which gets the value, or takes no arguments."""
        def add(handler: Handler) -> Handler:
            self._refuse_if_served()
            takes_value = bool(inspect.signature(handler).parameters)
            self._consumes[event] = _event_type(event, type)
            self._consumers.setdefault(event, []).append(
                lambda value: handler(value) if takes_value else handler())
            return handler
        return add

    def method(self, handler: Handler) -> Handler:
        """A decorator for a method that builders may call. Raising Error refuses the call."""
        return self.method_for("builder")(handler)

    def method_for(self, role: str) -> Callable[[Handler], Handler]:
        """The same, for "visitor", "holder", "builder" or "admin"."""
        def add(handler: Handler) -> Handler:
            self._refuse_if_served()
            name = handler.__name__
            self._offered[name] = Method(text(name), _choose(ROLES, "role", role))
            self._methods[name] = handler
            return handler
        return add

    def emit(self, event: str, value: Any = None) -> None:
        """Produces an event."""
        with encoded(value) as content:
            lib.loka_module_produce(self._serve(), text(event), content)
        self.client.flush()

    def poll(self, timeout: float = 0) -> None:
        """Handles what comes during `timeout` seconds. For a program with a loop of its own."""
        until, found = time.monotonic() + timeout, POINTER(RawDelivery)()
        while not self._is_stopping:
            left = until - time.monotonic()
            check(lib.loka_module_next, self._serve(), min(max(left, 0), SLICE_S), byref(found))
            if found:
                self._handle(found.contents)
            # With input that never ends, the program's own loop must still get its turn.
            if left <= (-SLICE_S if found else 0):
                break

    def run(self) -> None:
        """Handles events and calls until `stop`, or SIGTERM."""
        is_main = threading.current_thread() is threading.main_thread()
        before = signal.signal(signal.SIGTERM, lambda *details: self.stop()) if is_main else None
        try:
            with self:
                self.poll(math.inf)
        finally:
            if is_main:
                signal.signal(signal.SIGTERM, before)

    def stop(self) -> None:
        """Ends `run` after the current handler. Any thread may call this."""
        self._is_stopping = True

    def close(self) -> None:
        """Stops serving. What has not been handled waits a little for the next program."""
        if self.client._client:
            lib.loka_module_destroy(byref(self._module))
        self._is_stopping = False

    def _refuse_if_served(self) -> None:
        if self._module:
            raise RuntimeError("declare handlers before the first emit, poll or run")

    def _serve(self) -> c_void_p:
        client = self.client._handle
        if not self._module:
            options = ModuleOptions(
                *self._names, None, None,
                (EventType * (len(self._consumes) + 1))(*self._consumes.values()),
                (EventType * (len(self._produces) + 1))(*self._produces),
                (Method * (len(self._offered) + 1))(*self._offered.values()))
            self._module = c_void_p(check(lib.loka_module_new, client, byref(options)))
        return self._module

    def _handle(self, raw: RawDelivery) -> None:
        name, value, ticket = raw.name.decode(), decoded(raw.value), raw.ticket
        self.delivery = Delivery(name, raw.source.decode(), raw.missed)
        if raw.missed:
            print(f"loka: {raw.missed} events were lost before this {name}", file=sys.stderr)
        if ticket:
            self._answer(ticket, self._methods[name], value)
            return
        for consumer in self._consumers.get(name, []):
            try:
                consumer(value)
            except Exception:
                traceback.print_exc()

    def _answer(self, ticket: int, method: Callable[..., Any], arguments: list[Any]) -> None:
        try:
            with encoded(_apply(method, arguments)) as result:
                lib.loka_module_answer(self._serve(), ticket, result)
        except Error as error:
            self._fail(ticket, error.code, str(error))
        except Exception as error:
            traceback.print_exc()
            self._fail(ticket, "failed", f"{type(error).__name__}: {error}")

    def _fail(self, ticket: int, code: str, message: str) -> None:
        lib.loka_module_fail(self._serve(), ticket, STATUSES.get(code, STATUSES["failed"]),
                             message.encode(errors="replace"))


def _apply(method: Callable[..., Any], arguments: list[Any]) -> Any:
    try:
        inspect.signature(method).bind(*arguments)
    except TypeError as error:
        raise Error(f"{method.__name__}: {error}", "bad_argument") from None
    return method(*arguments)
