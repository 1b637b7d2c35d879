"""Two ranks, each of which waits for the other's tag 7 after they have exchanged tag 1."""

import os

from mpi4py import MPI

world = MPI.COMM_WORLD
os.write(1, f"rank {world.rank} is {os.getpid()}\n".encode())
world.sendrecv("hello", 1 - world.rank, 1, source=1 - world.rank)
world.recv(source=1 - world.rank, tag=7)
