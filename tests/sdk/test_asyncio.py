"""mayfly.aio with more calls than descriptors, and with calls that are cancelled at any moment."""

import asyncio
import contextlib
import random

import mayfly
import mayfly.aio
import pytest
from processes import eventually

CROWD = """
    import asyncio, collections, resource, mayfly.aio
    mayfly.run("")
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    async def main():
        taken = [open(os.devnull) for _ in range({taken})]
        calls = asyncio.gather(*(mayfly.aio.run("import time; time.sleep(0.1)") for _ in range(150)))
        while not taken and not calls.done():
            open(os.devnull).close()
            await asyncio.sleep(0.01)
        print(dict(collections.Counter(result.status for result in await calls)))

    asyncio.run(main())
"""


@pytest.mark.parametrize("taken", [0, 45])
def test_calls_wait_for_descriptors(python, taken):
    """With none taken by the program, some must stay free for it."""
    assert python(CROWD.format(taken=taken)).stdout.read() == "{'ok': 150}\n"


def test_no_descriptor_and_none_to_come_is_an_error(python, remote):
    code = f"""
        import resource
        server = mayfly.Server({remote!r}, api_key="secret")
        "".encode("idna")
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        try:
            mayfly.run("", server=server)
        except mayfly.Error as error:
            print(error)
    """
    assert "Too many open files" in python(code).stdout.read()


@pytest.mark.parametrize("how", ["create", "fork"])
def test_a_cancelled_call_leaves_no_sandbox(how):
    generator = random.Random(1)

    async def main():
        async with await mayfly.aio.Sandbox.create() as first:
            for _ in range(60 if how == "create" else 10):
                making = asyncio.create_task(mayfly.aio.Sandbox.create() if how == "create" else first.fork())
                await asyncio.sleep(generator.random() ** 3 * 0.02)
                making.cancel()
                with contextlib.suppress(asyncio.CancelledError):
                    await (await making).kill()
            await asyncio.to_thread(eventually, lambda: not mayfly.aio._undoing)
            assert [each.id for each in await mayfly.aio.Sandbox.list()] == [first.id]

    asyncio.run(main())


def test_a_sandbox_that_is_made_but_never_handed_over_is_killed():
    async def main():
        making = asyncio.create_task(mayfly.aio.Sandbox.create())
        await asyncio.sleep(0)
        eventually(mayfly.Sandbox.list)  # the loop is held, so the task cannot have its result
        making.cancel()
        await asyncio.wait([making])
        assert making.cancelled()

    asyncio.run(main())
    eventually(lambda: not mayfly.Sandbox.list())


def test_exiting_in_the_middle_of_creating_leaves_no_sandbox(python, remote):
    code = f"""
        import asyncio, mayfly.aio
        server = mayfly.Server({remote!r}, api_key="secret")

        async def main():
            tasks = [asyncio.create_task(mayfly.aio.Sandbox.create(server=server)) for _ in range(20)]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)

        asyncio.run(main())
    """
    assert python(code).wait() == 0
    assert mayfly.Sandbox.list(server=mayfly.Server(remote, api_key="secret")) == []
