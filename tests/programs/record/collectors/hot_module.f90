! Spends its time in a module's procedure.
module solver
contains
  subroutine relax(x)
    real(8), intent(inout) :: x
    integer :: i
    do i = 1, 200000; x = sqrt(x + i); end do ! in relax
  end subroutine
end module

program simulate
  use solver
  real(8) :: x = 1, used = 0
  do while (used < 0.15)
    call relax(x) ! in simulate
    call cpu_time(used)
  end do
  print *, x
end program
