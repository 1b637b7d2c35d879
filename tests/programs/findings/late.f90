! One thread is late for good: in a static loop, or with an argument, in a single construct.
program late
  implicit none
  integer :: i
  integer, volatile :: turns = 0

  call alarm(300, 0)
  print '(a, i0)', 'READY ', getpid()
  flush (6)
  if (command_argument_count() == 0) then
    !$omp parallel do
    do i = 1, 64
      do while (i == 64)
        turns = 1
      end do
    end do
  else
    !$omp parallel
    !$omp single
    do while (turns < 2)
      turns = 1
    end do
    !$omp end single
    !$omp end parallel
  end if
end program
