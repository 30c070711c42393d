"""Copies of this process, for work at which threads would queue for the interpreter's lock.

A fork is ready in milliseconds, imports nothing, and shares the weights with its parent. It also inherits any lock that
another thread holds, so we fork only where no such thread can be. Elsewhere the callers use threads.
"""

import ctypes
import gc
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, Self

from dragoman.runtime.processes import WorkerDiedError, result_or_error

# These libraries' threads, and our own threads with these names, only draw progress bars, write logs or wait. They hold
# no lock that a fork would need.
HARMLESS_LIBRARIES = ("rich.", "tqdm.", "tensorboard.")
HARMLESS_THREADS = ("dragoman-batches", "dragoman-pool")
PR_SET_PDEATHSIG = 1  # From prctl.h.


def can_fork() -> bool:
    """Tell whether this is the main thread, on Linux, of a program that has started no thread of its own."""
    main_thread = threading.main_thread()
    if sys.platform != "linux" or threading.current_thread() is not main_thread:
        return False
    return all(_is_harmless(thread) for thread in threading.enumerate() if thread is not main_thread)


def _is_harmless(thread: threading.Thread) -> bool:
    return thread.name.startswith(HARMLESS_THREADS) or type(thread).__module__.startswith(HARMLESS_LIBRARIES)


class Fork:
    """A fork runs `work` with its end of a connection, and sends back the result or the error.

    It leaves Ctrl-C and SIGTERM to its parent, and dies with it. Leaving the `with` block kills it.
    """

    def __init__(self, work: Callable[[Connection], object]) -> None:
        self.connection, child_connection = Pipe()
        parent_pid = os.getpid()
        # The child inherits this mask, and never lifts it.
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        try:
            # Python warns of a fork beside any thread, even a harmless one.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._pid = os.fork()
            if self._pid == 0:
                _run_child(work, child_connection, parent_pid)
        finally:
            child_connection.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)

    def send(self, message: object) -> None:
        try:
            self.connection.send(message)
        except OSError as error:
            raise WorkerDiedError from error

    def receive(self) -> Any:
        """Return the fork's next message, or raise it if it is an error."""
        try:
            message = self.connection.recv()
        except (EOFError, OSError) as error:
            raise WorkerDiedError from error
        if isinstance(message, BaseException):
            raise message
        return message

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
        with suppress(ProcessLookupError, ChildProcessError):  # A program may have its children reaped for it.
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


def _run_child(work: Callable[[Connection], object], connection: Connection, parent_pid: int) -> NoReturn:
    """Do the fork's work and exit. It never returns into its parent's code, frees its garbage or flushes its files."""
    try:
        gc.freeze()
        logging.disable()
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        parent_is_alive = os.getppid() == parent_pid  # If it died before that call, no signal will come.
        if parent_is_alive:
            # OpenMP would wait for the helper threads of the thread that forked, which weren't copied. A new thread has
            # no such helpers.
            thread = threading.Thread(target=_work_and_reply, args=(work, connection))
            thread.start()
            thread.join()
    finally:
        os._exit(0)


def _work_and_reply(work: Callable[[Connection], object], connection: Connection) -> None:
    connection.send(result_or_error(work, (connection,)))
