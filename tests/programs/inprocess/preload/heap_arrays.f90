! One array that is given back, and one that is lost.
module grids
contains
  subroutine relax(total)
    real(8), intent(inout) :: total
    real(8), allocatable :: grid(:, :)
    allocate(grid(1000, 500))
    call random_number(grid)
    total = total + sum(grid)
  end subroutine

  subroutine forget(total)
    real(8), intent(inout) :: total
    real(8), pointer :: row(:)
    allocate(row(25000))
    call random_number(row)
    total = total + sum(row)
  end subroutine
end module

program arrays
  use grids
  real(8) :: total = 0
  call forget(total)
  call relax(total)
  print *, total > 0
end program
