"""Calls, watches and joins a Loka world, through libloka.

    import loka

    with loka.Client() as client:
        print(client.call("clicks", "add", 1))
"""

from ._client import Call, Client, Event, GapWarning, Watch
from ._library import Error
from ._module import Delivery, Module

__all__ = ["Call", "Client", "Delivery", "Error", "Event", "GapWarning", "Module", "Watch"]
