"""libloka's declarations, as in include/loka. Values cross as JSON."""

import base64
import ctypes
import json
from contextlib import contextmanager
from ctypes import POINTER, Structure, byref
from ctypes import c_bool, c_char, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any, Iterator, Optional

lib = ctypes.CDLL(str(Path(__file__).with_name("libloka.so")))

# Python acts on Ctrl-C only between calls into C, so no wait is longer than this.
SLICE_S = 0.1


class Error(Exception):
    """A call failed. `code` is as `loka call -` prints it, such as "no_entity" or "unknown"."""

    def __init__(self, message: str, code: str = "refused") -> None:
        super().__init__(message)
        self.code = code


class Fault(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1020)]

    def error(self) -> Error:
        return Error(self.message.decode(errors="replace"),
                     lib.loka_status_name(self.status).decode())


class Value(Structure):
    _fields_ = [("type", c_int), ("count", c_uint32), ("content", c_int64)]


class ClientOptions(Structure):
    _fields_ = [("cluster", c_char_p), ("token", c_char_p), ("bridge", c_char_p),
                ("bridge_key", c_char_p), ("timeout_s", c_double)]


class EventType(Structure):
    _fields_ = [("name", c_char_p), ("type", c_int), ("shape", c_char_p), ("by_attribute", c_bool)]


class Method(Structure):
    _fields_ = [("name", c_char_p), ("role", c_int)]


class ModuleOptions(Structure):
    _fields_ = [("name", c_char_p), ("environment", c_char_p), ("component", c_void_p),
                ("load", c_char_p), ("consumes", POINTER(EventType)),
                ("produces", POINTER(EventType)), ("methods", POINTER(Method)),
                ("on_event", c_void_p), ("on_call", c_void_p), ("context", c_void_p)]


class RawDelivery(Structure):
    _fields_ = [("name", c_char_p), ("source", c_char_p), ("value", Value), ("ticket", c_int64),
                ("missed", c_int64), ("role", c_int)]


def _declare(name: str, result: Any, *arguments: Any) -> None:
    function = getattr(lib, name)
    function.restype = result
    function.argtypes = arguments


_fault = POINTER(Fault)
_declare("free", None, c_void_p)
_declare("loka_status_name", c_char_p, c_int)
_declare("loka_role_name", c_char_p, c_int)
_declare("loka_type_name", c_char_p, c_int)
_declare("loka_value_from_json", c_int, c_char_p, c_size_t, POINTER(Value), _fault)
_declare("loka_value_to_json", c_void_p, Value)
_declare("loka_value_free", None, POINTER(Value))
_declare("loka_client_new", c_void_p, POINTER(ClientOptions), _fault)
_declare("loka_client_destroy", None, POINTER(c_void_p))
_declare("loka_client_poll", None, c_void_p, c_double)
_declare("loka_client_reset", c_int, c_void_p, c_char_p, c_char_p, _fault)
_declare("loka_client_mark", c_int, c_void_p, c_char_p, _fault)
_declare("loka_mailbox_new", c_void_p)
_declare("loka_mailbox_destroy", None, POINTER(c_void_p))
_declare("loka_mailbox_call", None, c_void_p, c_void_p, c_char_p, c_char_p, Value, c_int64)
_declare("loka_mailbox_watch", c_void_p, c_void_p, c_void_p, c_char_p, c_bool, _fault)
_declare("loka_mailbox_take", c_char_p, c_void_p)
_declare("loka_watch_destroy", None, POINTER(c_void_p))
_declare("loka_module_new", c_void_p, c_void_p, POINTER(ModuleOptions), _fault)
_declare("loka_module_destroy", None, POINTER(c_void_p))
_declare("loka_module_next", c_int, c_void_p, c_double, POINTER(POINTER(RawDelivery)), _fault)
_declare("loka_module_produce", None, c_void_p, c_char_p, Value)
_declare("loka_module_answer", None, c_void_p, c_int64, Value)
_declare("loka_module_fail", None, c_void_p, c_int64, c_int, c_char_p)

STATUSES = {lib.loka_status_name(code).decode(): code for code in range(1, 14)}
ROLES = {lib.loka_role_name(code).decode(): code for code in range(1, 5)}
TYPES = {lib.loka_type_name(code).decode(): code for code in range(12)}


def check(function: Any, *arguments: Any) -> Any:
    """Calls a function whose last argument is a loka_error_t, and raises what it reports."""
    fault = Fault()
    result = function(*arguments, byref(fault))
    if not result if function.restype is c_void_p else result:
        raise fault.error()
    return result


def text(words: Optional[str]) -> Optional[bytes]:
    if words is not None and "\0" in words:
        raise Error(f"{words!r} contains a NUL", "bad_argument")
    return None if words is None else words.encode()


def _spell(content: Any) -> Any:
    if isinstance(content, (bytes, bytearray, memoryview)):
        return {"$bytes": base64.b64encode(content).decode()}
    if hasattr(content, "tolist"):  # NumPy's arrays and numbers.
        return content.tolist()
    raise TypeError(f"a {type(content).__name__} is not a Loka value")


def _unspell(entries: dict[str, Any]) -> Any:
    if len(entries) == 1 and isinstance(entries.get("$bytes"), str):
        return base64.b64decode(entries["$bytes"])
    return entries


_encoder = json.JSONEncoder(default=_spell, allow_nan=False)
_decoder = json.JSONDecoder(object_hook=_unspell)


@contextmanager
def encoded(content: Any) -> Iterator[Value]:
    spelling, value = _encoder.encode(content).encode(), Value()
    check(lib.loka_value_from_json, spelling, len(spelling), byref(value))
    try:
        yield value
    finally:
        lib.loka_value_free(byref(value))


def decoded(value: Value) -> Any:
    spelling = lib.loka_value_to_json(value)
    try:
        return _decoder.decode(ctypes.string_at(spelling).decode())
    finally:
        lib.free(spelling)


def letters(mailbox: c_void_p) -> list[dict[str, Any]]:
    lines = lib.loka_mailbox_take(mailbox).splitlines()
    return [_decoder.decode(line.decode(errors="replace")) for line in lines]
