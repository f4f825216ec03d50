"""Worker processes: one a core, pinned to it, and gone as soon as their driver is."""

import os
import re
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import loky
import platformdirs
import psutil

from tolman.data import InputError, WorkError

# One thread a process is faster than sharing cores, and it fixes the order of every sum, so that
# results do not depend on the number of workers. XLA sizes its thread pools by NPROC.
_ONE_THREAD = dict.fromkeys(
    ("NPROC", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"),
    "1",
)
# loky takes growth for a leak and restarts the worker, which would lose its compiled programs.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_OURS = "tolman"  # Any text turns PYTHONSAFEPATH on, and this one says who did.
_claimed_cores: list[filelock.BaseFileLock] = []


def worker_count(asked: int | None) -> int:
    """As many as asked for, or else one for each core that this process may use."""
    if asked is not None and not 0 < asked <= 1024:
        raise InputError(f"`--workers` cannot be {asked}. It should be from 1 to 1024.")
    return asked or loky.cpu_count(only_physical_cores=True)


@contextmanager
def local_workers(count: int, gpu: bool = False) -> Iterator[Executor]:
    """A pool of processes. An error or Ctrl-C within the block ends them at once."""
    # Python would let a file in the working directory, which may be a stranger's run folder, stand
    # in for a library as a worker starts. loky's helper processes take only the inherited setting.
    os.environ.setdefault("PYTHONSAFEPATH", _OURS)
    pool = loky.ProcessPoolExecutor(
        count,
        initializer=_prepare,
        initargs=(os.getpid(), gpu),
        env=_NO_RESTARTS | ({} if gpu else _ONE_THREAD | {"JAX_PLATFORMS": "cpu"}),
    )
    try:
        yield pool
        pool.shutdown()  # Workers that end by themselves clean up after their libraries.
    except BrokenExecutor as error:
        raise WorkError(
            "A worker was killed, perhaps for lack of memory. Give the same command to go on, "
            "with fewer `--workers` if it happens again."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
        if os.environ.get("PYTHONSAFEPATH") == _OURS:
            del os.environ["PYTHONSAFEPATH"]


def _prepare(driver: int, gpu: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The driver answers Ctrl-C.
    threading.Thread(target=_die_with, args=(driver,), daemon=True).start()
    cache = platformdirs.user_cache_path("tolman")
    with suppress(OSError):  # A home that cannot be written costs speed and nothing else.
        cache.mkdir(parents=True, exist_ok=True)
        if not gpu:
            _pin(cache)
        if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(cache / "compiled")
            os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = str(2**30)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
    os.environ.setdefault("JAX_CPU_ENABLE_ASYNC_DISPATCH", "false")


def _pin(cache: Path) -> None:
    """Settle on a core that no other tolman worker holds, where the system allows it."""
    if not hasattr(os, "sched_setaffinity"):
        return
    for core in _physical_cores_first(os.sched_getaffinity(0)):
        lock = filelock.FileLock(cache / "cores" / f"{os.uname().nodename}-{core}.lock")
        with suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            _claimed_cores.append(lock)
            os.sched_setaffinity(0, {core})
            return


def _physical_cores_first(cores: set[int]) -> list[int]:
    """Two hyperthreads of one core share its arithmetic units, so second threads come last."""

    def is_second_thread(core: int) -> bool:
        siblings = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
        return siblings.exists() and not re.match(rf"{core}\b", siblings.read_text())

    return sorted(cores, key=lambda core: (is_second_thread(core), core))


def _die_with(driver: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(driver)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
