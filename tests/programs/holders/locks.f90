! Three hangs in one team.  Threads 0 and 1 take two simple locks in opposite orders, threads 2 and 3
! two nest locks, and threads 4 and 5 a named section and the unnamed one.
module crossing
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: locks(0:1)
  integer(omp_nest_lock_kind) :: nest_a, nest_b
  integer, volatile :: progress
contains
  subroutine meet()
    !$omp barrier
    progress = progress + 1
  end subroutine

  subroutine cross_locks(first, second)
    integer(omp_lock_kind) :: first, second
    call omp_set_lock(first) ! simple
    call meet()
    call omp_set_lock(second)
    call omp_unset_lock(second)
    call omp_unset_lock(first)
  end subroutine

  subroutine cross_nests(first, second)
    integer(omp_nest_lock_kind) :: first, second
    call omp_set_nest_lock(first) ! nest
    call meet()
    call omp_set_nest_lock(second)
    call omp_unset_nest_lock(second)
    call omp_unset_nest_lock(first)
  end subroutine

  subroutine enter_named()
    !$omp critical (tally)
    progress = progress + 1
    !$omp end critical (tally)
  end subroutine

  subroutine enter_unnamed()
    !$omp critical
    progress = progress + 2
    !$omp end critical
  end subroutine
end module

program locks_in_fortran
  use crossing
  implicit none
  call omp_init_lock(locks(0))
  call omp_init_lock(locks(1))
  call omp_init_nest_lock(nest_a)
  call omp_init_nest_lock(nest_b)
  call alarm(300, 0)
  print '(a, i0)', 'READY ', getpid()
  flush (6)
  !$omp parallel num_threads(6)
  select case (omp_get_thread_num())
  case (0)
    call cross_locks(locks(0), locks(1))
  case (1)
    call cross_locks(locks(1), locks(0))
  case (2)
    call cross_nests(nest_a, nest_b)
  case (3)
    call cross_nests(nest_b, nest_a)
  case (4)
    !$omp critical (tally) ! named
    call meet()
    call enter_unnamed()
    !$omp end critical (tally)
  case (5)
    !$omp critical ! unnamed
    call meet()
    call enter_named()
    !$omp end critical
  end select
  !$omp end parallel
end program
