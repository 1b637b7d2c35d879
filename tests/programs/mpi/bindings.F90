! Two ranks, with "use mpi", or "use mpi_f08" if F08 is defined.  Usage: bindings SCENE
!   recv_cycle   each waits in MPI_Recv for the other on MPI_COMM_WORLD, with tag 40 + its own rank
!   waitall      rank 0 is in MPI_Waitall for tags 42 and 43 from rank 1, which is in MPI_Finalize
program bindings
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  implicit none
#ifdef F08
  type(MPI_Request) :: requests(2)
#else
  integer :: requests(2)
#endif
  integer :: rank, first, second, error
  character(len=16) :: scene

  call get_command_argument(1, scene)
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  print '(a,i0,a,i0)', 'rank ', rank, ' is ', getpid()
  flush (6)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 0) then
    print '(a,i0)', 'READY ', getpid()
    flush (6)
  end if

  if (scene == 'recv_cycle') then
    call MPI_Recv(first, 1, MPI_INTEGER, 1 - rank, 40 + rank, MPI_COMM_WORLD, &
                  MPI_STATUS_IGNORE, error)
  else if (rank == 0) then
    call MPI_Irecv(first, 1, MPI_INTEGER, 1, 42, MPI_COMM_WORLD, requests(1), error)
    call MPI_Irecv(second, 1, MPI_INTEGER, 1, 43, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  end if
  call MPI_Finalize(error)
end program
