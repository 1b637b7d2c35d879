! One thread works for good in a critical section, for which the other waits.
! SPDX-License-Identifier: MIT
subroutine toil()
    logical, volatile :: forever = .true.
    print '(a, i0)', 'READY ', getpid()
    flush (6)
    do while (forever)
    end do
end subroutine

subroutine solve()
    !$omp parallel
    !$omp critical (tally)
    call toil()
    !$omp end critical (tally)
    !$omp end parallel
    print *, 'solved'
end subroutine

program activities
    call solve()
end program
