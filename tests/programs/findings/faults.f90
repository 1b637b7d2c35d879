! Faults under gfortran's own signal handler.
program faults
  implicit none
  character(len=16) :: scene
  real(8), allocatable :: forces(:, :)

  call get_command_argument(1, scene)
  if (scene == 'reduction') then
    ! The copies reach past the other threads' stacks, so that none is overwritten.
    allocate (forces(3, 20000000))
    call add_up(forces)
    print *, sum(forces)
  else
    call write_through_null()
  end if

contains

  subroutine add_up(array)
    real(8), intent(inout) :: array(:, :)
    integer :: i
    !$omp parallel do num_threads(2) &
    !$omp&  reduction(+:array) &
    !$omp&  schedule(static)
    do i = 1, size(array, 2)
      array(:, i) = array(:, i) + 1d0
    end do
  end subroutine

  subroutine write_through_null()
    use omp_lib
    integer, pointer, volatile :: nowhere
    nullify (nowhere)
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) nowhere = 1 ! faults
    !$omp end parallel
  end subroutine
end program
