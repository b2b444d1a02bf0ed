"""Every module imports where the Unix-only parts of the standard library are missing, as on Windows."""

import subprocess
import sys

import pytest
from needs import ROOT

# Libraries choose their code by the system's name, which cannot be faked. So they are imported first, as they are,
# and then our modules are imported afresh with the Unix-only parts hidden.
SCRIPT = """
import importlib, os, select, signal, socket, sys

ours = []
for name in sys.argv[1:]:
    try:
        importlib.import_module(name)
        ours.append(name)
    except ModuleNotFoundError as error:
        if error.name not in ("inspect_ai", "mcp"):  # the extras
            raise
for name in [name for name in sys.modules if name.partition(".")[0] == "gtfsbench"]:
    del sys.modules[name]

sys.modules.update(dict.fromkeys("fcntl grp posix pty pwd readline resource syslog termios tty".split()))
hidden = {
    os: '''chown fchmod fchown fork forkpty getegid geteuid getgid getloadavg getpgid getuid killpg mkfifo nice openpty
        pidfd_open pipe2 posix_spawn pread pwrite register_at_fork sched_getaffinity sched_setaffinity set_blocking
        setsid statvfs sysconf uname wait wait4 O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_PATH WNOHANG''',
    select: "epoll poll",
    signal: "alarm pthread_kill pthread_sigmask setitimer SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGWINCH",
    socket: "AF_UNIX",
}
for module, names in hidden.items():
    for name in names.split():
        vars(module).pop(name, None)
for name in ours:
    importlib.import_module(name)
importlib.import_module("gtfsbench.cli.main").build_app()
print(len(ours))
"""


@pytest.mark.slow
def test_every_module_imports_without_what_only_unix_has():
    files = (file.relative_to(ROOT) for file in sorted((ROOT / "gtfsbench").rglob("*.py")) if file.stem != "__main__")
    names = [".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files]
    done = subprocess.run([sys.executable, "-c", SCRIPT, *names], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 0.9 * len(names) > 100
