"""The Faust app: the intake, learner and repository agents, and the channels between them.

Faust's own Kafka driver is off. It costs hundreds of microseconds a message, and its transactions
leave out the topics that an app only writes. The stages' consumers feed the channels instead, with
whole batches, and commit what the agents return.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import faust
import faust.app
import mode

from driftrecall.agents.config import WorkerConfig
from driftrecall.agents.intake import Admission, Admitted
from driftrecall.agents.learner import Learnt, Lesson, learn
from driftrecall.agents.runtime.merging import Merged
from driftrecall.topics.storage.shard import Questions, answer_all


class _App(faust.App):
    class BootStrategy(faust.app.BootStrategy):
        enable_kafka = False
        enable_web = False
        enable_sensors = False

    async def on_first_start(self) -> None:
        """Faust's own would make folders for tables in the working one, which may be read-only."""

    async def on_start(self) -> None:
        """Faust's own would build the Kafka consumer, only to draw it in a graph."""
        self.finalize()

    async def on_started(self) -> None:
        """There are no tables to recover, so messages can flow at once."""
        self.flow_control.resume()


class Agents:
    """Create it on the event loop. `admit` and `learn` are for the stages' threads."""

    def __init__(self, config: WorkerConfig, admission: Admission) -> None:
        self._config, self._admission = config, admission
        self._loop = asyncio.get_running_loop()
        self._app = _App("driftrecall", agent_supervisor=mode.CrashingSupervisor, loop=self._loop)
        self._intake = self._agent("intake", self._admit)
        self._learner = self._agent("learner", self._learn)
        self._repository = self._agent("repository", self._recall)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._app.start()
        try:
            yield
        finally:
            await self._app.stop()

    def admit(self, merged: Merged) -> Admitted:
        return self._from_thread(self._intake, merged)  # type: ignore[no-any-return]

    def learn(self, lessons: list[Lesson]) -> Learnt:
        return self._from_thread(self._learner, lessons)  # type: ignore[no-any-return]

    async def _admit(self, merged: Merged) -> Admitted:
        return self._admission.admit(merged)

    async def _learn(self, lessons: list[Lesson]) -> Learnt:
        dialogue = learn(lessons, self._config.topics, self._config.explain)
        replies = None
        while True:
            try:
                questions = dialogue.send(replies)
            except StopIteration as end:
                return end.value  # type: ignore[no-any-return]
            replies = await self._ask(self._repository, questions)

    async def _recall(self, questions: Questions) -> list[object]:
        return answer_all(questions)

    def _agent(self, name: str, work: Callable[[Any], Awaitable[Any]]) -> Any:
        async def serve(stream: Any) -> None:
            # Iterating the stream itself would make four tasks for each event.
            async for box, reply in stream.channel:
                try:
                    reply.set_result(await work(box.pop()))
                except Exception as error:
                    # The asker must not commit, and it is the one that stops the worker.
                    reply.set_exception(error)

        return self._app.agent(self._app.channel(), name=name)(serve)

    async def _ask(self, agent: Any, request: object) -> Any:
        reply = self._loop.create_future()
        await agent.channel.put(([request], reply))
        return await reply

    def _from_thread(self, agent: Any, request: object) -> Any:
        return asyncio.run_coroutine_threadsafe(self._ask(agent, request), self._loop).result()
