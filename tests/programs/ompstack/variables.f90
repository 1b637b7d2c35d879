! Each worker waits for a lock that is kept in another kind of Fortran variable.
module mesh
  use omp_lib
  implicit none
  type cell
    real(8) :: weight
    integer(omp_lock_kind) :: lock
  end type
  type(cell) :: cells(4)
  integer(omp_lock_kind) :: grid(-1:1, 5)
end module

program variables
  use mesh
  implicit none
  integer :: padding
  integer(omp_lock_kind) :: shared_lock
  common /state/ padding, shared_lock

  call take(cells(2)%lock)
  call take(grid(-1, 4))
  call take(shared_lock)
  !$omp parallel num_threads(4)
  !$omp barrier
  select case (omp_get_thread_num())
  case (0)
    print '(a, i0)', 'READY ', getpid()
    flush (6)
    call sleep(3600)
  case (1)
    call omp_set_lock(cells(2)%lock)
  case (2)
    call omp_set_lock(grid(-1, 4))
  case (3)
    call omp_set_lock(shared_lock)
  end select
  !$omp end parallel
contains
  subroutine take(lock)
    integer(omp_lock_kind) :: lock
    call omp_init_lock(lock)
    call omp_set_lock(lock)
  end subroutine
end program
