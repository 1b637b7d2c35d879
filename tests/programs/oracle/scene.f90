! Three levels and tasks, with ICVs set through the Fortran entry points.
program scene
  use, intrinsic :: iso_c_binding
  use omp_lib
  implicit none
  interface
    subroutine oracle_begin(threads) bind(c)
      import
      integer(c_int), value :: threads
    end subroutine
    integer(c_int) function oracle_initial() bind(c)
      import
    end function
    integer(c_int) function oracle_implicit(parent) bind(c)
      import
      integer(c_int), value :: parent
    end function
    integer(c_int) function oracle_explicit(parent) bind(c)
      import
      integer(c_int), value :: parent
    end function
    subroutine oracle_park(task) bind(c)
      import
      integer(c_int), value :: task
    end subroutine
  end interface

  call oracle_begin(8)
  call omp_set_dynamic(.false.)
  call omp_set_nested(.true.)
  call descend(oracle_initial())

contains

  recursive subroutine descend(parent)
    integer(c_int), intent(in) :: parent
    integer(c_int) :: self

    !$omp parallel num_threads(2) private(self)
    call omp_set_num_threads(10 * omp_get_level() + omp_get_thread_num())
    call omp_set_schedule(omp_sched_dynamic, omp_get_thread_num() + 2)
    self = oracle_implicit(parent)
    if (omp_get_level() < 3) call descend(self)
    if (omp_get_thread_num() == 0) call oracle_park(self)
    !$omp task firstprivate(self)
    call oracle_park(oracle_explicit(self))
    !$omp end task
    !$omp taskwait
    !$omp end parallel
  end subroutine
end program
