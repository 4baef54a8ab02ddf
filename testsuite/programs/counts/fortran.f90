! Module procedures, a procedure passed as an argument, and recursion.
! flags -fno-inline -fno-ipa-pure-const -fno-ipa-modref -fno-optimize-sibling-calls
! calls __sums_MOD_parabola 500
! arc __sums_MOD_integrate __sums_MOD_parabola 500
! calls __sums_MOD_integrate 5
! arc __sums_MOD_descend __sums_MOD_descend 9
module sums
  implicit none
  integer, volatile :: visits = 0
contains
  real function parabola(x)
    real, intent(in) :: x
    visits = visits + 1
    parabola = x * x
  end function

  real function integrate(f, steps)
    procedure(parabola) :: f
    integer, intent(in) :: steps
    integer :: i
    integrate = 0
    do i = 1, steps
      integrate = integrate + f(real(i) / steps) / steps
    end do
  end function

  recursive subroutine descend(depth)
    integer, intent(in) :: depth
    if (depth > 1) call descend(depth - 1)
    visits = visits + 1
  end subroutine
end module

program main
  use sums
  implicit none
  integer :: round
  do round = 1, 5
    if (abs(integrate(parabola, 100) - 0.338) > 0.001) error stop
  end do
  call descend(10)
  if (visits /= 510) error stop
end program
