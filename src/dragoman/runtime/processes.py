"""The process pool, which prepares corpora, makes a study's runs and decodes for the server.

Each worker has a pipe of its own and shares no lock, so one that is killed can't block the others. Workers are started
by loky, because multiprocessing would run the user's script again, and a fork can hang once torch has used threads.
loky's executor doesn't suit: it restarts a worker whose memory has grown by 300 MB, as it does when the worker loads a
large model.
"""

import atexit
import os
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from dragoman.plugins import Shipment, pack_plugins, receive_plugins
from dragoman.runtime.interrupts import temporary_handler

Result = TypeVar("Result")


class WorkerDiedError(Exception):
    """A worker process has ended, most often because memory ran out."""


class ProcessPool:
    """A pool of up to `size` processes, each of which starts when there is work for it and first runs `initializer`.

    The workers have their parent's plugins. They leave Ctrl-C and SIGTERM to their parent, and die with it. Leaving the
    `with` block kills them.
    """

    def __init__(self, size: int, initializer: Callable[[], object] | None = None) -> None:
        self.size = size
        self._initializer = initializer
        self._processes: list[Any] = []
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        self._pending: list[Future[Any]] = []
        self._threads = ThreadPoolExecutor(size, thread_name_prefix="dragoman-pool")
        # Only this process holds the writing end, so the workers see it close when this process ends.
        self._lifeline_reader, self._lifeline_writer = Pipe(duplex=False)
        atexit.register(self.kill)  # Otherwise multiprocessing would wait at exit for a pool that was left open.

    def submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """Have a worker run a function in the background. Only one thread may submit."""
        self._pending = [future for future in self._pending if not future.done()]
        all_are_busy = len(self._pending) >= len(self._processes)
        if all_are_busy and len(self._processes) < self.size:
            self._start_worker()
        future = self._threads.submit(self.call, function, *arguments)
        self._pending.append(future)
        return future

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """Have the next idle worker run a function, and return its result or raise its error."""
        if not self._processes:
            self._start_worker()
        pipe = self._idle.get()
        try:
            pipe.send((function, arguments))
            reply: Result | BaseException = pipe.recv()
        except (EOFError, OSError) as error:
            raise WorkerDiedError from error
        finally:
            self._idle.put(pipe)
        if isinstance(reply, BaseException):
            raise reply
        return reply

    def check_alive(self) -> None:
        """Raise `WorkerDiedError` if any worker has died, even an idle one."""
        if not all(process.is_alive() for process in self._processes):
            raise WorkerDiedError

    def kill(self) -> None:
        """End every worker at once. Calls in progress raise `WorkerDiedError`."""
        atexit.unregister(self.kill)
        kill_signal = getattr(signal, "SIGKILL", signal.SIGTERM)  # Windows has no SIGKILL.
        for process in self._processes:
            if process.is_alive():
                os.kill(process.pid, kill_signal)  # loky's processes lack `kill`.
            process.join()
        self._threads.shutdown(cancel_futures=True)

    def _start_worker(self) -> None:
        from loky.backend import get_context

        pipe, worker_pipe = Pipe()
        arguments = (worker_pipe, self._lifeline_reader, pack_plugins(), self._initializer)
        process = get_context("loky").Process(target=_serve, args=arguments)
        # The worker inherits the ignoring of Ctrl-C, so that holds from its first line.
        with worker_pipe, temporary_handler(signal.SIGINT, signal.SIG_IGN):
            process.start()
            self._processes.append(process)
        self._idle.put(pipe)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def _serve(pipe: Connection, lifeline: Connection, plugins: Shipment, initializer: Callable[[], object] | None) -> None:
    """Be a worker: run each function that comes through the pipe, and send back its result or its error."""
    for number in (signal.SIGINT, signal.SIGTERM):  # A terminal or a service manager signals the whole group.
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
    receive_plugins(plugins)
    if initializer:
        initializer()
    with suppress(EOFError, ConnectionError):
        while True:
            _answer_call(pipe)


def _answer_call(pipe: Connection) -> None:
    function, arguments = pipe.recv()
    pipe.send(result_or_error(function, arguments))


def _exit_with_parent(lifeline: Connection) -> None:
    wait([lifeline])  # Nothing is ever sent, so this returns when the parent's end closes.
    os._exit(1)


def result_or_error(function: Callable[..., object], arguments: tuple[object, ...]) -> object:
    """Call a function, and return any error that it raises, ready to be sent to another process."""
    try:
        return function(*arguments)
    except BaseException as error:  # Pickling loses the traceback, but keeps notes.
        frames = "".join(traceback.format_tb(error.__traceback__))
        error.add_note(f"In the worker process:\n{frames}")
        return error
