! A matrix product on all the CPUs and GPUs. The argument, if any, gives the engine's suboptions.
program product
    use evener
    implicit none
    integer(c_int64_t), parameter :: n = 200
    real(c_double), allocatable :: a(:, :), c(:, :)
    character(200) :: suboptions
    type(c_ptr) :: engine
    type(evener_error) :: error
    integer :: i

    call get_command_argument(1, suboptions)
    if (evener_engine_open(suboptions, engine, error) /= EVENER_OK) error stop evener_message(error)

    allocate (a(n, n), c(n, n))
    do i = 1, n
        a(i, :) = i
    end do
    if (evener_dgemm(engine, EVENER_COLUMN_MAJOR, EVENER_PLAIN, EVENER_TRANSPOSED, n, n, n, 1d0, a, n, a, n, 0d0, c, n, &
                     error) /= EVENER_OK) error stop evener_message(error)
    print "(a, i0)", "C(2, 3) = ", nint(c(2, 3))
    call evener_engine_close(engine)
end program
