import os
from contextlib import ExitStack

import pytest
from sandboxes import need_docker

from gtfsbench.execute.program import Program
from gtfsbench.execute.sandbox import open_sandbox
from gtfsbench.feed.loading.load import load_feed


class Bench:
    """A shared sandbox with the demo feed. Its small memory limit keeps the tests that exhaust it cheap."""

    secret = "only-the-host-knows"

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.feed = load_feed()

    def run(self, language, text, **options):
        options = {"feed": self.feed, "timeout": 60, **options}
        return self.sandbox.run(Program(language=language, text=text), **options)

    def python(self, text, **options):
        return self.run("python", text, **options)

    def sql(self, text, **options):
        return self.run("sql", text, **options)


@pytest.fixture(scope="session")
def bench_on():
    benches = {}

    def get(backend, restricted=True):
        if backend == "docker":
            need_docker()
        if (backend, restricted) not in benches:
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("GTFSBENCH_MEMORY", "256")
                benches[backend, restricted] = Bench(stack.enter_context(open_sandbox(backend, restricted=restricted)))
        return benches[backend, restricted]

    os.environ["SANDBOX_TEST_SECRET"] = Bench.secret
    with ExitStack() as stack:
        yield get
    del os.environ["SANDBOX_TEST_SECRET"]


@pytest.fixture
def bench(bench_on):
    return bench_on("local")


@pytest.fixture(params=["local", "docker"])
def each_backend(request, bench_on):
    return bench_on(request.param)
