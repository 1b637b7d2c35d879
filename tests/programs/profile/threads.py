"""Two Python threads have pools.  One stays in a region with the GIL, which the other wants."""

import ctypes
import sys
import threading
import time

library = ctypes.PyDLL(sys.argv[1])
has_pool = threading.Event()


def wants_the_gil():
    library.make_pool()
    has_pool.set()
    while True:
        time.sleep(0.001)


def holds_the_gil():
    has_pool.wait()
    library.main(2, (ctypes.c_char_p * 2)(b"", b"late_worker"))


ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_ulong(-1), 0, 0, 0)  # PR_SET_PTRACER, to any
for function in wants_the_gil, holds_the_gil:
    threading.Thread(target=function).start()
