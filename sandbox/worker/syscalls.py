"""The seccomp filter: the system calls that computing and reading need. Every other call fails."""

import ctypes
import errno
import os
import struct
import sys

# Each call's number on x86-64 and on 64-bit Arm.
# fmt: off
_FREE: dict[str, tuple[int, int | None]] = {
    "read": (0, 63), "readv": (19, 65), "pread64": (17, 67), "preadv": (295, 69), "write": (1, 64),
    "writev": (20, 66), "lseek": (8, 62), "close": (3, 57), "dup": (32, 23), "dup2": (33, None), "dup3": (292, 24),
    "getdents64": (217, 61), "fadvise64": (221, 223), "stat": (4, None), "lstat": (6, None), "fstat": (5, 80),
    "newfstatat": (262, 79), "statx": (332, 291), "statfs": (137, 43), "fstatfs": (138, 44), "access": (21, None),
    "faccessat": (269, 48), "faccessat2": (439, 439), "readlink": (89, None), "readlinkat": (267, 78),
    "getcwd": (79, 17), "brk": (12, 214), "mmap": (9, 222), "munmap": (11, 215), "mremap": (25, 216),
    "mprotect": (10, 226), "madvise": (28, 233), "futex": (202, 98), "set_robust_list": (273, 99), "rseq": (334, 293),
    "sched_yield": (24, 124), "sched_getaffinity": (204, 123), "getcpu": (309, 168), "poll": (7, None),
    "ppoll": (271, 73), "select": (23, None), "pselect6": (270, 72), "nanosleep": (35, 101),
    "clock_nanosleep": (230, 115), "restart_syscall": (219, 128), "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139), "sigaltstack": (131, 132), "clock_gettime": (228, 113),
    "clock_getres": (229, 114), "gettimeofday": (96, 169), "time": (201, None), "times": (100, 153),
    "getrusage": (98, 165), "getrlimit": (97, 163), "getrandom": (318, 278), "sysinfo": (99, 179), "uname": (63, 160),
    "getpid": (39, 172), "getppid": (110, 173), "gettid": (186, 178), "getuid": (102, 174), "geteuid": (107, 175),
    "getgid": (104, 176), "getegid": (108, 177), "exit": (60, 93), "exit_group": (231, 94), "chdir": (80, 49),
}
_CHECKED: dict[str, tuple[int, int | None]] = {
    "open": (2, None), "openat": (257, 56), "fcntl": (72, 25), "ioctl": (16, 29), "prlimit64": (302, 261),
    "clone": (56, 220), "clone3": (435, 435),
}
# fmt: on
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CLONE_THREAD = 0x10000
# Descriptor flags, and the lock that DuckDB takes. F_SETOWN is left out because it signals other processes.
_FCNTL_COMMANDS = (0, 1, 2, 3, 4, 5, 6, 1030)

Instruction = tuple[int, int, int, int]  # operation, instructions to skip if true, and if false, operand


def _fail(code: int) -> Instruction:
    return (_RETURN, 0, 0, 0x00050000 | code)


def _argument(index: int, *, high: bool = False) -> Instruction:
    return (_LOAD, 0, 0, 16 + 8 * index + 4 * high)


_ALLOW, _REFUSE = (_RETURN, 0, 0, 0x7FFF0000), _fail(errno.EPERM)


def build_filter() -> "ctypes.Array[ctypes.c_char] | None":
    """Return the filter's instructions, or None on a machine whose numbers are not known here."""
    if os.uname().machine not in _MACHINES or sys.maxsize < 2**32:
        return None
    column, architecture = _MACHINES[os.uname().machine]
    rules = {name: [_ALLOW] for name in _FREE}
    for name, flags in (("open", 1), ("openat", 2)):
        rules[name] = [_argument(flags), (_IF_ANY_BIT, 0, 1, _WRITING), _REFUSE, _ALLOW]
    commands = [step for command in _FCNTL_COMMANDS for step in ((_IF_EQUAL, 0, 1, command), _ALLOW)]
    rules["fcntl"] = [_argument(1), *commands, _REFUSE]
    # Limits may be read, but not set: root could raise them.
    no_new_limit = [_argument(2), (_IF_EQUAL, 0, 3, 0), _argument(2, high=True), (_IF_EQUAL, 0, 1, 0)]
    rules["prlimit64"] = [*no_new_limit, _ALLOW, _REFUSE]
    # On these errors the C library and Python fall back to calls whose arguments a filter can see.
    rules["ioctl"], rules["clone3"] = [_fail(errno.ENOTTY)], [_fail(errno.ENOSYS)]
    # Threads, but no processes. Even pandas needs one: Arrow groups strings on a thread of its pool.
    rules["clone"] = [_argument(0), (_IF_ANY_BIT, 0, 1, _CLONE_THREAD), _ALLOW, _REFUSE]

    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), _REFUSE, (_LOAD, 0, 0, 0)]
    for name, rule in rules.items():
        number = (_FREE | _CHECKED)[name][column]
        if number is not None:
            program += [(_IF_EQUAL, 0, len(rule), number), *rule]
    packed = b"".join(struct.pack("HBBI", *instruction) for instruction in [*program, _REFUSE])
    return ctypes.create_string_buffer(packed, len(packed))
