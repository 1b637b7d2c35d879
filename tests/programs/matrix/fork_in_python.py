"""Uses an OpenMP library through ctypes, forks when told, and hangs in the child."""

import ctypes
import os
import sys

library = ctypes.CDLL(sys.argv[1])
library.count_threads()
print("READY", os.getpid(), flush=True)
input()
if os.fork() == 0:
    PR_SET_PTRACER, ANY = 0x59616D61, -1
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(ANY), 0, 0, 0)
    print("CHILD", os.getpid(), flush=True)
    library.count_threads()
os.wait()
