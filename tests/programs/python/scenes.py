"""Python programs to look at.  Usage: scenes.py EXTENSION SCENE

Tests find a line by the comment at its end.
"""

import asyncio
import concurrent.futures
import ctypes
import json
import mmap
import os
import queue
import sys
import threading
import traceback

CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int)
releasing = ctypes.CDLL(sys.argv[1])
keeping = ctypes.PyDLL(sys.argv[1])  # its calls keep the GIL
never = threading.Lock()
never.acquire()


def ready():
    # In one write, since a parent may warn about its fork meanwhile.
    os.write(1, b"READY %d\n" % os.getpid())


def spawn(name, function, *arguments):
    thread = threading.Thread(name=name, target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def block(number=0):
    never.acquire()  # blocks


def nothing(number):
    pass


def tell_truth():
    """For each line of input, prints what Python itself knows of the other threads."""
    while os.read(0, 1):
        names = {thread.ident: thread.name for thread in threading.enumerate()}
        stacks = [{"name": names.get(ident),
                   "frames": [[entry.name, entry.filename, entry.lineno]
                              for entry in reversed(traceback.extract_stack(frame))]}
                  for ident, frame in sys._current_frames().items()
                  if ident != threading.get_ident()]
        print("TRUTH", json.dumps(stacks), flush=True)


# ---- Frames of every kind ----


def generate():
    yield 1
    yield block()


def delegate(inner):
    yield from inner


def catch():
    try:
        yield
    except KeyError:
        block()


def throw():
    generator = delegate(delegate(catch()))
    next(generator)
    generator.throw(KeyError())


async def fetch():
    await asyncio.sleep(0)
    block()


async def serve():
    await fetch()


def größe():
    函数()


def 函数():
    source = "def 𠮷():\n" + "\n" * 400 + "    block()\n𠮷()"
    exec(compile(source, "/nowhere/données 😀.py", "exec"), globals())


class Model:
    def __init__(self, blocks):
        if blocks:
            sorted([1],
                   key=block)


def construct():
    """The interpreter specializes a call that it has often made."""
    for count in range(200):
        Model(count == 199)


def recurse(depth):
    return recurse(depth - 1) if depth else block()


def generated_code():
    """Like a JIT compiler's, this code has no unwind table.  It calls its argument."""
    code = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    code.write({"x86_64": b"\x50\xff\xd7", "aarch64": b"\x00\x00\x3f\xd6"}[os.uname().machine])
    function = ctypes.CFUNCTYPE(None, CALLBACK)(ctypes.addressof(ctypes.c_char.from_buffer(code)))
    function.keeps = code
    return function


def through_generated_code():
    function = generated_code()
    function(CALLBACK(block))  # calls generated code


def take(lock):
    with lock:
        pass


def use_condition():
    condition = threading.Condition()
    with condition:
        condition.wait()


def frames():
    owned = threading.RLock()
    owned.acquire()
    full = queue.Queue(1)
    full.put(0)
    joined = spawn("generator", lambda: list(delegate(generate())))
    spawn("throw", throw)
    spawn("coroutine", lambda: asyncio.run(serve()))
    spawn("größe", größe)
    spawn("constructor", construct)
    vars(spawn("recursion", recurse, 100))  # which gives the Thread a dictionary of its own
    spawn("generated", through_generated_code)
    spawn("cython", releasing.__pyx_pw_3pkg_9extension_1_map_to_bins)
    spawn("Lock", take, never)
    spawn("timed", never.acquire, True, 1000)
    spawn("RLock", take, owned)
    spawn("Condition", use_condition)
    spawn("Event", threading.Event().wait)
    spawn("Semaphore", threading.Semaphore(0).acquire)
    spawn("Barrier", threading.Barrier(2).wait)
    spawn("get", queue.Queue().get)
    spawn("put", full.put, 1)
    spawn("SimpleQueue", queue.SimpleQueue().get)
    spawn("Future", concurrent.futures.Future().result)
    spawn("unnamed", joined.join).name = "join"
    spawn("truth", tell_truth)
    roots = [ctypes.cast(ctypes.pythonapi.PyThreadState_Get, ctypes.PYFUNCTYPE(ctypes.c_size_t))(),
             *map(id, [threading._active, joined, owned, block.__code__, größe.__code__])]
    print("ROOTS", *roots)
    ready()
    releasing.on_each_worker(CALLBACK(block), 3)  # starts the region


def spread():
    """Two workers are at one line, and the third is at another."""

    def work(number):
        if number < 3:
            block()  # first place
        else:
            block()  # second place

    ready()
    releasing.on_each_worker(CALLBACK(work), 4)


# ---- The GIL and other locks ----


def gil_callback(threads=3):
    spawn("first", nothing, 0).join()  # 3.13t stops all threads when it gets its second
    ready()
    keeping.on_each_worker(CALLBACK(nothing), threads)  # keeps the GIL


def gil_crowd():
    """The waiters wake so often that a look always finds some awake."""
    sys.setswitchinterval(50e-6)
    gil_callback(12)


def gil_restless():
    """The one waiter hardly sleeps."""
    sys.setswitchinterval(1e-6)
    gil_callback(2)


def gil_and_mutex():
    locked = threading.Event()

    def holding_the_mutex(number):
        locked.set()
        while True:
            os.sched_yield()

    spawn("caller", releasing.with_table_lock, CALLBACK(holding_the_mutex))
    locked.wait()
    releasing.on_each_thread(CALLBACK(nothing), 2)
    ready()
    keeping.with_table_lock(CALLBACK(nothing))  # wants the mutex


def gil_and_condition():
    ready()
    keeping.on_another_thread(CALLBACK(nothing))  # waits for the job


def gil_contention():
    def count(number):
        while True:
            sum(range(1000))

    ready()
    releasing.on_each_worker(CALLBACK(count), 4)


def gil_held_long():
    """The holder is outside the team, and waits for no thread."""
    started = threading.Event()

    def poll(number):
        started.set()
        while True:
            os.sched_yield()

    spawn("holder", lambda: (started.wait(), ready(), keeping.rest()))
    releasing.on_each_worker(CALLBACK(poll), 3)


def rlock_order():
    locks = [threading.RLock(), threading.RLock()]
    both = threading.Barrier(2)

    def work(number):
        with locks[number]:
            both.wait()
            with locks[1 - number]:  # wants the other lock
                pass

    ready()
    releasing.on_each_thread(CALLBACK(work), 2)


def lock_in_worker():
    """The main thread is at a barrier, so it cannot run a handler of a signal."""
    ready()
    releasing.on_each_worker(CALLBACK(block), 2)


def lock_in_both():
    """Ctrl-C would end the main thread's wait."""
    ready()
    releasing.on_each_thread(CALLBACK(block), 2)


# ---- The interpreter's own states ----


def forked():
    spawn("left behind", block)
    releasing.on_each_thread(CALLBACK(nothing), 2)
    if os.fork():
        os.wait()
    ready()
    releasing.on_each_thread(CALLBACK(nothing), 2)  # hangs in the child


def forked_by_multiprocessing():
    """The child runs none of this file's code."""
    import multiprocessing

    releasing.on_each_thread(CALLBACK(nothing), 2)
    child = multiprocessing.get_context("fork").Process(target=releasing.skip_barrier)
    child.start()  # forks
    ready()
    child.join()


def subinterpreter():
    """One thread makes it, and another runs it."""
    interpreters = __import__("_interpreters" if sys.version_info >= (3, 13)
                              else "_xxsubinterpreters")
    made = interpreters.create()
    source = ("import os\n"
              "def inside():\n"
              "    os.write(1, b'READY %d\\n' % os.getpid()); os.read(0, 1)\n"
              "inside()")
    spawn("runner", lambda: interpreters.run_string(made, source))  # enters it
    block()


def finalizing():
    class Last:
        def __del__(self, write=os.write, read=os.read, line=b"READY %d\n" % os.getpid()):
            write(1, line), read(0, 1)  # while Python ends

    spawn("daemon", releasing.rest)
    sys.last = Last()


def crash():
    releasing.on_each_thread(CALLBACK(nothing), 2)
    releasing.crash(None)  # crashes


def crash_under_generated_code():
    function = generated_code()
    function(ctypes.cast(releasing.crash_in_worker, CALLBACK))  # starts the crashing region


globals()[sys.argv[2]]()  # runs the scene
