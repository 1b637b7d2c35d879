! Dies as Fortran programs do, in the way that its argument names.
program deaths
  use omp_lib
  implicit none
  character(len=16) :: how
  real(8), allocatable :: forces(:, :)

  call get_command_argument(1, how)
  if (how == 'error_stop') then
    !$omp parallel num_threads(3)
    if (omp_get_thread_num() == 1) error stop 9 ! stops
    !$omp end parallel
  else
    allocate (forces(3, 20000000))
    call add_up(forces)
    print *, sum(forces)
  end if

contains

  ! Each thread's private copy goes on its stack.  At 460 MiB it reaches past the other threads'
  ! stacks, so that each faults before it can overwrite one.
  subroutine add_up(array)
    real(8), intent(inout) :: array(:, :)
    integer :: i
    !$omp parallel do num_threads(4) reduction(+:array)
    do i = 1, size(array, 2)
      array(:, i) = array(:, i) + 1d0
    end do
  end subroutine
end program
