"""Two ranks of mpi4py, which loads MPI locally.  Rank 0 waits for a buffer from rank 1, tag 7, and
rank 1 for an object from rank 0, tag 8."""

import os

from mpi4py import MPI

world = MPI.COMM_WORLD
os.write(1, f"rank {world.rank} is {os.getpid()}\n".encode())
world.Barrier()
if world.rank == 0:
    os.write(1, f"READY {os.getpid()}\n".encode())
    world.Recv(bytearray(4), source=1, tag=7)
else:
    world.recv(source=0, tag=8)
