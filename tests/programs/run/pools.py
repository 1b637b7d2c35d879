"""Uses Python's processes and signals around libgomp, and prints what it sees."""

import ctypes
import faulthandler
import multiprocessing
import os
import signal
import subprocess
import time

libgomp = ctypes.CDLL("libgomp.so.1")


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def body(_data):
    pass


def work(number):
    libgomp.GOMP_parallel(body, None, 2, 0)
    return number * number


if __name__ == "__main__":
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(work, range(4)))
    sleeper = multiprocessing.Process(target=time.sleep, args=(100,))
    sleeper.start()
    sleeper.terminate()
    sleeper.join()
    print(sleeper.exitcode, subprocess.run(["sh", "-c", "kill -ABRT $$"]).returncode)

    work(0)
    print([signal.getsignal(number) for number in (signal.SIGSEGV, signal.SIGTERM)])
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(100)
    except KeyboardInterrupt:
        print("interrupted")
