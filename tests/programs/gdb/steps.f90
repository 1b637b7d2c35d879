program steps
  use omp_lib
  implicit none
  integer :: numbers(0:1)
  numbers = 0
  !$omp parallel num_threads(2) ! @region
  numbers(omp_get_thread_num()) = 1 ! @body
  !$omp end parallel
  print *, numbers
end program
