"""Putting requests to a model as the runner does, for the tests of the models."""

import asyncio

from gtfsbench.models.exchange import Message, Request


def request(text="Which?", *, system=None, **fields):
    messages = [Message(role="system", content=system)] if system else []
    return Request(messages=(*messages, Message(role="user", content=text)), **fields)


def run_with(model, work):
    """Await `work()`, and close the model in the same loop."""

    async def main():
        try:
            return await work()
        finally:
            await model.close()

    return asyncio.run(main())


def ask_all(model, requests, *, at_once=1):
    """The replies, in the order of the requests."""

    async def work():
        gate = asyncio.Semaphore(at_once)

        async def one(request):
            async with gate:
                return await model.reply(request)

        return await asyncio.gather(*map(one, requests))

    return run_with(model, work)


def ask(model, request):
    return ask_all(model, [request])[0]
