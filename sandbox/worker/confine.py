"""The limits that the kernel puts on a fork before it sees a program: Landlock, seccomp and resource limits."""

import contextlib
import ctypes
import os
import resource
import signal
import struct
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path

from worker.protocol import PROBE, Settings
from worker.syscalls import build_filter

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38
_SECCOMP_MODE_FILTER = 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_READ_FILE, _READ_FOLDER = 1 << 2, 1 << 3
_EVERY_ACCESS = (1 << 13) - 1  # in Landlock's first version; seccomp refuses the kinds added since
_OWN_CGROUP = "/proc/self/cgroup"


class Confinement:
    """Limits that the supervisor prepares once. Each fork applies them while it still has only one thread."""

    def __init__(self, settings: Settings) -> None:
        # DuckDB enforces the limit itself, and needs more address space because it reserves some that it never uses.
        self.megabytes = settings.megabytes + (1024 if settings.language == "sql" else 0)
        self.readable: set[Path] | None = None
        self.filter: ctypes.Array[ctypes.c_char] | None = None
        self.missing: dict[str, str] = {}  # what this system does not offer, and why
        if sys.platform != "linux":
            self.missing = dict.fromkeys(("Landlock", "seccomp"), "only Linux has it")
            return
        # Without Landlock, this alone keeps a fork out of the supervisor's memory and pipes under /proc.
        _call("prctl", _PR_SET_DUMPABLE, 0)
        try:
            os.close(_reading_only(set()))
            self.readable = _libraries(settings)
        except OSError as error:
            self.missing["Landlock"] = f"{error.strerror}; it needs Linux 5.13 or later, with Landlock enabled"
        # Docker Desktop shares folders through a file system on which Landlock refuses even what its rules allow.
        if self.readable and not _succeeds_in_fork(lambda: _read_under_landlock(Path(settings.feeds, PROBE))):
            self.readable, self.missing["Landlock"] = None, "it fails on the cache's file system: move GTFSBENCH_CACHE"
        self.filter = build_filter()
        if self.filter is None:
            self.missing["seccomp"] = "there are filters for 64-bit x86 and Arm only"
        elif not _succeeds_in_fork(partial(_load, self.filter)):
            self.filter, self.missing["seccomp"] = None, "the kernel refused the filter"

    def apply(self, supervisor: int, folder: Path | None) -> None:
        """Confine this process permanently, so that it can read only the libraries and `folder`.

        Any failure raises, so that no program runs with less protection than was announced.
        """
        _limit(resource.RLIMIT_CORE, 0)
        _limit(resource.RLIMIT_FSIZE, 0)
        _limit(resource.RLIMIT_NOFILE, 256)
        if sys.platform != "linux":
            return
        mapped = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        _limit(resource.RLIMIT_AS, mapped + (self.megabytes << 20))
        # This limit counts all of the user's threads, so it has to lie well above the number that exist already.
        threads = int(Path("/proc/loadavg").read_bytes().split()[3].partition(b"/")[2])
        _limit(resource.RLIMIT_NPROC, 2 * threads + 512)
        _call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != supervisor:
            raise ProcessLookupError
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1)
        if self.readable is not None:
            with contextlib.suppress(FileNotFoundError):
                os.open(_OWN_CGROUP, os.O_PATH)  # left open: a rule on a file of /proc lasts only while it is in use
            _restrict_to(self.readable | {folder} if folder else self.readable)
        if self.filter is not None:
            _load(self.filter)


def _succeeds_in_fork(attempt: Callable[[], object]) -> bool:
    pid = os.fork()
    if not pid:
        with contextlib.suppress(OSError):
            _call("prctl", _PR_SET_NO_NEW_PRIVS, 1)
            attempt()
            os._exit(0)
        os._exit(1)
    return os.waitpid(pid, 0)[1] == 0


def _read_under_landlock(file: Path) -> None:
    _restrict_to({file.parent})
    with contextlib.suppress(FileNotFoundError):  # a deleted cache is no reason to go without Landlock
        file.read_bytes()


def _restrict_to(paths: set[Path]) -> None:
    ruleset = _reading_only(paths)
    _call("syscall", _RESTRICT_SELF, ruleset)
    os.close(ruleset)


def _libraries(settings: Settings) -> set[Path]:
    """Return the paths of the libraries, and of the data that they read: time zones and map projections."""
    paths = {*settings.libraries, sysconfig.get_path("stdlib"), str(Path(__file__).parent)}
    paths |= {"/usr/share/zoneinfo", "/usr/share/proj", "/etc/ld.so.cache", "/dev/urandom"}
    paths |= {f"{sys.base_prefix}/share/zoneinfo", f"{sys.base_prefix}/share/proj"}
    paths |= {_OWN_CGROUP, "/sys/fs/cgroup"}  # DuckDB does not start unless it can read its share of the machine
    # A module that is imported later finds its shared libraries beside those that are loaded now.
    for mapping in Path("/proc/self/maps").read_bytes().splitlines():
        file = Path(os.fsdecode(mapping.split(maxsplit=5)[-1]))
        if ".so" in file.suffixes and file.is_absolute():
            paths.add(str(file.parent))
    return set(map(Path, paths))


def _reading_only(paths: set[Path]) -> int:
    """Return a Landlock ruleset that allows reading `paths` and nothing else."""
    handled = ctypes.create_string_buffer(struct.pack("=Q", _EVERY_ACCESS))
    ruleset = _call("syscall", _CREATE_RULESET, ctypes.addressof(handled), 8)
    for path in paths:
        try:
            descriptor = os.open(path, os.O_PATH)
        except OSError:
            continue
        access = _READ_FILE | _READ_FOLDER if path.is_dir() else _READ_FILE
        rule = ctypes.create_string_buffer(struct.pack("=Qi", access, descriptor))
        _call("syscall", _ADD_RULE, ruleset, 1, ctypes.addressof(rule))
        os.close(descriptor)
    return ruleset


def _load(instructions: "ctypes.Array[ctypes.c_char]") -> None:
    program = ctypes.create_string_buffer(struct.pack("HP", len(instructions) // 8, ctypes.addressof(instructions)))
    _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(program))


def _limit(kind: int, most: int) -> None:
    hard = resource.getrlimit(kind)[1]
    most = most if hard == resource.RLIM_INFINITY else min(most, hard)
    resource.setrlimit(kind, (most, most))


def _call(function: str, *arguments: int) -> int:
    """Call the C library. Both `prctl` and `syscall` want their unused arguments to be zero."""
    result: int = getattr(_libc, function)(*map(ctypes.c_ulong, (*arguments, 0, 0, 0, 0)[:5]))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
