! A balanced MPI loop over columns. Rank r does its work r + 1 times, on purpose, to stand for unequal devices.
program loop
    use mpi_f08
    use evener_mpi
    implicit none
    integer, parameter :: columns = 1200, height = 256, iterations = 30
    real(c_double), allocatable :: x(:, :)
    real(c_double) :: start, checksum
    type(evener_balancer) :: balancer
    type(evener_shares) :: shares
    type(evener_error) :: error
    integer :: rank, ranks, i, j

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call check(evener_balancer_open(MPI_COMM_WORLD%MPI_VAL, &
        evener_balance_settings(count=(rank + 1) * columns / ranks - rank * columns / ranks), balancer, error))
    shares = evener_balancer_shares(balancer)
    allocate (x(height, shares%count))
    do j = 1, shares%count
        x(:, j) = [((shares%first + j) * height + i, i=1, height)]
    end do

    do i = 1, iterations
        start = MPI_Wtime()
        call update()
        call check(evener_balancer_step(balancer, MPI_Wtime() - start, error))
        shares = evener_balancer_shares(balancer)
        if (shares%changed) call move()
    end do
    call evener_balancer_close(balancer)

    ! Each number counts by its column, so the sum also shows that the columns are in order.
    checksum = sum([(sum(x(:, j)) * (shares%first + j), j=1, shares%count)])
    call MPI_Allreduce(MPI_IN_PLACE, checksum, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
    print "(3(a, i0))", "rank ", rank, " ends with ", shares%count, " columns; checksum ", nint(checksum, c_int64_t)
    call MPI_Finalize()

contains

    subroutine check(status)
        integer(c_int), intent(in) :: status

        if (status /= EVENER_OK) error stop evener_message(error)
    end subroutine

    subroutine update()
        real(c_double), volatile :: next(height)
        integer :: column, repeat

        do column = 1, size(x, 2)
            do repeat = 0, rank
                next = modulo(x(:, column) * 75 + 74, 65537d0)
            end do
            x(:, column) = next
        end do
    end subroutine

    subroutine move()
        real(c_double), allocatable :: moved(:, :)

        start = MPI_Wtime()
        allocate (moved(height, shares%count))
        call MPI_Alltoallv(x, height * shares%send_counts, height * shares%send_offsets, MPI_DOUBLE_PRECISION, moved, &
                           height * shares%receive_counts, height * shares%receive_offsets, MPI_DOUBLE_PRECISION, &
                           MPI_COMM_WORLD)
        call move_alloc(moved, x)
        call evener_balancer_moved(balancer, MPI_Wtime() - start)
    end subroutine
end program
