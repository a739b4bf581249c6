! Two ranks with invented times, on a communicator that reverses their order. Its rank r needs r + 1 ms for a unit.
module invented
    use evener_mpi
    implicit none
contains
    integer(c_int) function timer(data, d, seconds, error) bind(c)
        type(c_ptr), value :: data
        integer(c_int64_t), value :: d
        real(c_double), intent(out) :: seconds
        type(evener_error), intent(inout) :: error
        integer, pointer :: rank

        call c_f_pointer(data, rank)
        seconds = d * (rank + 1) * 1d-3
        timer = EVENER_OK
    end function
end module

program balance
    use mpi
    use invented
    implicit none
    type(evener_balancer) :: balancer
    type(evener_shares) :: s
    type(evener_error) :: error
    integer, target :: rank
    integer :: comm, ignored, i

    call MPI_Init(ignored)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ignored)
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comm, ignored)
    call MPI_Comm_rank(comm, rank, ignored)

    if (evener_balancer_open(comm, evener_balance_settings(count=-1), balancer, error) /= EVENER_BAD_INPUT) error stop 1
    if (index(evener_message(error), "-1") == 0) error stop 2

    if (evener_balancer_open(comm, evener_balance_settings(count=150), balancer) /= EVENER_OK) error stop 3
    if (evener_balancer_measure(balancer, timer, c_loc(rank)) /= EVENER_OK) error stop 4
    s = evener_balancer_shares(balancer)
    if (any(s%counts /= [200, 100]) .or. any(s%offsets /= [0, 200]) .or. s%first /= 200 * rank) error stop 5
    call evener_balancer_close(balancer)

    if (evener_balancer_open(comm, evener_balance_settings(count=150, limit=180), balancer) /= EVENER_OK) error stop 6
    do i = 1, 10
        if (evener_balancer_step(balancer, 150 * (rank + 1) * 1d-3, error) /= EVENER_OK) error stop 7
        s = evener_balancer_shares(balancer)
        if (s%changed) exit
    end do
    if (s%count /= merge(180, 120, rank == 0)) error stop 8
    if (rank == 0 .and. any([s%receive_counts, s%receive_offsets] /= [150, 30, 0, 150])) error stop 9
    if (rank == 1 .and. any([s%send_counts, s%send_offsets] /= [30, 120, 0, 30])) error stop 10
    call evener_balancer_moved(balancer, 1d-3)
    call evener_balancer_close(balancer)
    call MPI_Finalize(ignored)
end program
