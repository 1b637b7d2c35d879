! Fortran calls the lock routines by other names, and keeps a nest lock behind a pointer.
program constructs
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: simple
  integer(omp_nest_lock_kind) :: nested
  integer :: i, total, depths, cells(50)

  call omp_init_lock(simple)
  call omp_init_nest_lock(nested)
  total = 0
  depths = 0
  !$omp parallel num_threads(3)
  !$omp do schedule(dynamic)
  do i = 1, 100
    call omp_set_lock(simple)
    total = total + i
    call omp_unset_lock(simple)
    call omp_set_nest_lock(nested)
    depths = depths + omp_test_nest_lock(nested)
    call omp_unset_nest_lock(nested)
    call omp_unset_nest_lock(nested)
  end do
  !$omp workshare
  cells = 2
  !$omp end workshare
  !$omp end parallel
  print '(i0, 1x, i0, 1x, i0, 1x, l1)', total, depths, sum(cells), omp_test_lock(simple)
end program
