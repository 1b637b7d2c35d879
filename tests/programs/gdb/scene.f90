! Member 0 holds two locks, for which 1 and 2 wait; 3 has reached the end of the region.
module grid
  use omp_lib
  use iso_c_binding
  implicit none
  integer(omp_lock_kind) :: locks(2, 0:3)
  integer :: counter
  !$omp threadprivate(counter)

  interface
    subroutine expect(actors) bind(c)
      import
      integer(c_int), value :: actors
    end subroutine
    subroutine arrive(actor) bind(c)
      import
      integer(c_int), value :: actor
    end subroutine
    subroutine park() bind(c)
    end subroutine
  end interface

contains

  subroutine relax(edge)
    integer(omp_lock_kind) :: edge
    integer :: me, row(2)
    !$omp parallel num_threads(4) private(me, row) ! @region
    me = omp_get_thread_num()
    row = [me / 2, 7]
    counter = 100 + me
    if (me == 0) then
      call omp_set_lock(locks(2, 1))
      call omp_set_lock(edge)
    end if
    !$omp barrier
    call arrive(me)
    if (me == 0) call park() ! @park
    if (me == 1) call omp_set_lock(locks(2, 1)) ! @take
    if (me == 2) call omp_set_lock(edge)
    !$omp end parallel
  end subroutine
end module

program heat
  use grid
  implicit none
  integer(omp_lock_kind), save :: border
  call omp_init_lock(locks(2, 1))
  call omp_init_lock(border)
  call expect(4)
  call relax(border) ! @call-relax
end program
