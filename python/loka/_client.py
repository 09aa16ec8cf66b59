"""Calling entities, and watching their events."""

from __future__ import annotations

import itertools
import math
import os
import time
import warnings
import weakref
from collections import deque
from ctypes import byref, c_void_p
from dataclasses import dataclass
from typing import Any, Iterator, Optional, Union

from ._library import SLICE_S, ClientOptions, Error, check, encoded, letters, lib, text

Path = Union[str, "os.PathLike[str]"]


def _path(path: Optional[Path]) -> Optional[bytes]:
    return None if path is None else text(os.fspath(path))


def _destroy(client: c_void_p, mailboxes: list[c_void_p]) -> None:
    lib.loka_client_destroy(byref(client))
    for mailbox in mailboxes:
        lib.loka_mailbox_destroy(byref(mailbox))


class Client:
    """A connection to a cluster, for one thread at a time.

    With no arguments it finds the cluster as the `loka` command does. `cluster` names a cluster
    file; `token`, `bridge` and `bridge_key` go through a bridge instead.
    """

    def __init__(self, cluster: Optional[Path] = None, *, token: Optional[str] = None,
                 bridge: Optional[str] = None, bridge_key: Optional[str] = None,
                 timeout: float = 10) -> None:
        options = ClientOptions(_path(cluster), text(token), text(bridge), text(bridge_key),
                                timeout)
        self._client = c_void_p(check(lib.loka_client_new, byref(options)))
        self._replies = c_void_p(lib.loka_mailbox_new())
        self._mailboxes = [self._replies]
        self._calls: dict[int, Call] = {}
        self._tags = itertools.count()
        self._finalizer = weakref.finalize(self, _destroy, self._client, self._mailboxes)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, kind: Optional[type[BaseException]], *details: object) -> None:
        try:
            while self._calls and kind is None:
                self._poll(SLICE_S)
        finally:
            self.close()

    def close(self) -> None:
        """Ends the connection at once. Leaving a `with` block first waits for what was sent."""
        self._finalizer()

    @property
    def _handle(self) -> c_void_p:
        if not self._client:
            raise Error("the client is closed", "unavailable")
        return self._client

    def _poll(self, timeout: float) -> None:
        lib.loka_client_poll(self._handle, timeout)
        self._take_replies()

    def _take_replies(self) -> None:
        for letter in letters(self._replies):
            self._calls.pop(letter["tag"])._letter = letter

    def call(self, name: str, method: str, *arguments: Any) -> Any:
        """Calls a method, and returns its result or raises Error."""
        return self.send(name, method, *arguments).result()

    def send(self, name: str, method: str, *arguments: Any) -> Call:
        """Starts a call without waiting. Calls to one entity run in the order sent."""
        tag, call = next(self._tags), Call(self)
        target = (self._replies, self._handle, text(name), text(method))
        with encoded(arguments) as value:
            self._calls[tag] = call
            lib.loka_mailbox_call(*target, value, tag)
        self._take_replies()
        return call

    def flush(self) -> None:
        """Lets out what was sent, without waiting. Anything that waits does this too."""
        self._poll(0)

    def get(self, name: str, attribute: Optional[str] = None) -> Any:
        """One COMPONENT.ATTRIBUTE, or all of them."""
        return self.call(name, "loka.get", attribute)

    def set(self, name: str, attribute: str, value: Any) -> None:
        self.call(name, "loka.set", attribute, value)

    def emit(self, name: str, event: str, value: Any = None) -> None:
        """Hands a module an event, as a connected module would."""
        self.call(name, "loka.emit", event, value)

    def reset(self, environment: str, to: Optional[Path] = None) -> None:
        """Returns an environment to the world file, or to the saved file `to`."""
        check(lib.loka_client_reset, self._handle, text(environment), _path(to))

    def mark(self, marker: str) -> None:
        """Puts a marker into every recording that is being made."""
        check(lib.loka_client_mark, self._handle, text(marker))

    def watch(self, prefix: str = "", *, poses: bool = False) -> Watch:
        """Every event from now on whose ENVIRONMENT/SOURCE/EVENT/ starts with `prefix`."""
        return Watch(self, prefix, poses)


class Call:
    """A call that has been sent."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._letter: Optional[dict[str, Any]] = None

    def result(self) -> Any:
        """Waits, and returns the result or raises Error."""
        if self._letter is None and self._client._handle:
            self._client._take_replies()
        while self._letter is None:
            self._client._poll(SLICE_S)
        if "error" in self._letter:
            raise Error(self._letter["message"], self._letter["error"])
        return self._letter["result"]


@dataclass(frozen=True)
class Event:
    environment: str
    source: str
    event: str
    value: Any
    time: float
    sequence: int


class GapWarning(RuntimeWarning):
    """A watch may have lost some events."""


class Watch:
    """Events as they come: iterate over it, or call `next` with a timeout."""

    def __init__(self, client: Client, prefix: str, poses: bool) -> None:
        self._client = client
        self._waiting: deque[dict[str, Any]] = deque()
        self._mailbox = c_void_p(lib.loka_mailbox_new())
        client._mailboxes.append(self._mailbox)
        self._watch = c_void_p(
            check(lib.loka_mailbox_watch, self._mailbox, client._handle, text(prefix), poses))

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event]:
        while (event := self.next()) is not None:
            yield event

    def close(self) -> None:
        if self._mailbox:
            lib.loka_watch_destroy(byref(self._watch))
            lib.loka_mailbox_destroy(byref(self._mailbox))

    def next(self, timeout: float = math.inf) -> Optional[Event]:
        """None when `timeout` seconds have passed, or the watch is closed."""
        until, is_late = time.monotonic() + timeout, False
        while self._mailbox:
            if not self._waiting:
                self._waiting.extend(letters(self._mailbox))
            if self._waiting:
                letter = self._waiting.popleft()
                if "gap" not in letter:
                    return Event(**letter)
                warnings.warn(letter["gap"], GapWarning, stacklevel=2)
            elif is_late:
                break
            else:
                left = until - time.monotonic()
                self._client._poll(min(max(left, 0), SLICE_S))
                is_late = left <= 0
        return None
