! Internal procedures that are passed as arguments are called through trampolines on the stack.
! flags -fno-inline -fno-ipa-cp -fno-optimize-sibling-calls -Wl,-z,execstack
! arc repeat_ add_one 30
! arc repeat_ add_ten 12
! calls add_one 30
subroutine repeat(action, times)
  implicit none
  external :: action
  integer, intent(in) :: times
  integer :: i
  do i = 1, times
    call action()
  end do
end subroutine

subroutine count_up(total)
  implicit none
  integer, intent(inout) :: total
  call repeat(add_one, 10)
  call repeat(add_ten, 4)
contains
  subroutine add_one()
    total = total + 1
  end subroutine
  subroutine add_ten()
    total = total + 10
  end subroutine
end subroutine

program main
  implicit none
  integer :: total = 0, round
  do round = 1, 3
    call count_up(total)
  end do
  if (total /= 150) error stop
end program
