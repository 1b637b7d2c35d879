! Allocated locks, each held for ever and awaited by one thread.
module meshes
  use omp_lib
  implicit none
  type cell
    real(8) :: mass
    integer(omp_lock_kind) :: lock
  end type
  type mesh
    integer, allocatable :: counts(:)
    integer(omp_lock_kind), allocatable :: locks(:)
    type(cell), allocatable :: cells(:, :)
  end type
  integer(omp_lock_kind), allocatable :: table(:)
  integer(omp_nest_lock_kind), allocatable :: nested(:)
end module

program heap_locks
  use meshes
  implicit none
  type(mesh), save :: grid

  allocate (grid%counts(100), grid%locks(10), grid%cells(0:3, -2:2), table(5:9), nested(3))
  call hold(grid%locks(7))
  call hold(grid%cells(2, -1)%lock)
  call hold(table(9))
  call omp_init_nest_lock(nested(2))
  call omp_set_nest_lock(nested(2))
  print '(a, i0)', 'READY ', getpid()
  flush (6)
  !$omp parallel num_threads(5)
  select case (omp_get_thread_num())
  case (1)
    call omp_set_lock(grid%locks(7))
  case (2)
    call omp_set_lock(grid%cells(2, -1)%lock)
  case (3)
    call omp_set_lock(table(9))
  case (4)
    call omp_set_nest_lock(nested(2))
  end select
  !$omp end parallel

contains

  subroutine hold(lock)
    integer(omp_lock_kind), intent(inout) :: lock
    call omp_init_lock(lock)
    call omp_set_lock(lock)
  end subroutine
end program
