"""Requests to an agent and its replies, as objects in memory.

Faust's own `Agent.ask` would send each reply through a Kafka topic.
"""

import asyncio
from collections.abc import AsyncIterable, Callable
from typing import Generic, TypeVar, cast

from faust.types import AgentT, StreamT

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class Call(Generic[Request, Reply]):
    """An agent replies within `with call:`.

    An error there goes to the asker, which must not commit, and is the one to stop the worker.
    """

    def __init__(self, request: Request, outcome: asyncio.Future[Reply]) -> None:
        self.request, self._outcome = request, outcome

    def reply(self, reply: Reply) -> None:
        self._outcome.set_result(reply)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, Exception):
            self._outcome.set_exception(error)
        # An idle agent still holds its last call, which must not keep a batch alive.
        del self.request, self._outcome
        return isinstance(error, Exception)


def calls(stream: StreamT[Call[Request, Reply]]) -> AsyncIterable[Call[Request, Reply]]:
    """Iterating the stream itself would make four tasks for each call."""
    return cast(AsyncIterable[Call[Request, Reply]], stream.channel)


async def ask(agent: AgentT[Call[Request, Reply]], request: Request) -> Reply:
    outcome: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
    await agent.channel.put(Call(request, outcome))  # type: ignore[arg-type]
    return await outcome


def from_thread(agent: AgentT[Call[Request, Reply]]) -> Callable[[Request], Reply]:
    """`ask`, for a thread that blocks until the reply comes. Make it on the agent's loop."""
    loop = asyncio.get_running_loop()
    return lambda request: asyncio.run_coroutine_threadsafe(ask(agent, request), loop).result()
