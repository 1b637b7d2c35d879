"""Runs a region in the library named; when told to, forks a child that does the same."""

import ctypes
import multiprocessing
import os
import signal
import sys

PR_SET_PTRACER = 0x59616D61


def work(library: ctypes.CDLL, announcement: str) -> None:
    signal.alarm(300)
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(-1), 0, 0, 0)
    print(announcement, os.getpid(), flush=True)
    library.count_threads()


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    work(library, "READY")
    print("POOL", flush=True)
    input()
    multiprocessing.get_context("fork").Process(target=work, args=(library, "CHILD")).start()


main()
