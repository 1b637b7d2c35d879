! Waits for an I/O unit's lock.  The argument names the scene.
module units
  implicit none
contains
  subroutine warn(cell)
    integer, intent(in) :: cell
    print *, 'warning about cell', cell ! inner
  end subroutine

  integer function checked(cell)
    integer, intent(in) :: cell
    checked = cell
    write (0, *) 'checking', cell
    if (cell == 1) call warn(cell)
  end function

  integer function gathered(cell)
    integer, intent(in) :: cell
    !$omp barrier
    gathered = cell
  end function

  integer function logged(cell)
    integer, intent(in) :: cell
    write (11, *) 'cell', cell
    logged = cell
  end function

  integer function asked()
    read *, asked
  end function
end module

program scenes
  use omp_lib
  use units
  implicit none
  character(20) :: scene
  call get_command_argument(1, scene)
  open (10, file='/dev/null')
  open (11, file='/dev/zero')
  print '(a,i0)', 'READY ', getpid()
  flush (6)
  !$omp parallel num_threads(3)
  select case (scene)
  case ('recursive')
    print *, 'starting'
    print *, 'cell', checked(omp_get_thread_num()) ! outer
  case ('barrier')
    print *, 'sum', gathered(omp_get_thread_num()) ! holds
  case ('healthy') ! the function uses another unit, and ends when it has read a line
    print *, 'answer', asked()
  case ('busy')
    do
      write (10, *) 'cell', logged(omp_get_thread_num())
    end do
  end select
  !$omp end parallel
end program
