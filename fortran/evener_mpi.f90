! The balancer of evener/mpi.h, which gives its contracts, for Fortran 2018. Compile this file with mpifort after
! evener.f90, and link with `pkg-config --libs evener-mpi`.
module evener_mpi
    use evener
    implicit none

    type :: evener_balancer
        private
        type(c_ptr) :: handle = c_null_ptr
        integer :: ranks = 0
    end type

    ! Zero asks for the default.
    type, bind(c) :: evener_balance_settings
        integer(c_int64_t) :: count = 0, limit = 0, iterations = 0
        real(c_double) :: unit_seconds = 0, tolerance = 0
    end type

    ! `first` and the offsets count from 0, as MPI's displacements do. Rank r has element r + 1 of each array.
    type :: evener_shares
        integer :: first, count
        integer, allocatable :: counts(:), offsets(:)
        logical :: changed
        integer, allocatable :: send_counts(:), send_offsets(:), receive_counts(:), receive_offsets(:)
    end type

    abstract interface
        integer(c_int) function evener_timer(data, d, seconds, error) bind(c)
            import
            type(c_ptr), value :: data
            integer(c_int64_t), value :: d
            real(c_double), intent(out) :: seconds
            type(evener_error), intent(inout) :: error
        end function
    end interface

contains

    ! With mpi_f08, pass comm%MPI_VAL.
    integer(c_int) function evener_balancer_open(comm, settings, balancer, error)
        use mpi, only: MPI_Comm_size
        integer, intent(in) :: comm
        type(evener_balance_settings), intent(in) :: settings
        type(evener_balancer), intent(out) :: balancer
        type(evener_error), intent(inout), optional :: error
        integer :: ignored
        interface
            integer(c_int) function c_open(comm, settings, handle, error) bind(c, name="evener_balancer_open_fortran")
                import
                integer(c_int), value :: comm
                type(evener_balance_settings), intent(in) :: settings
                type(c_ptr), intent(out) :: handle
                type(evener_error), intent(inout), optional :: error
            end function
        end interface

        call MPI_Comm_size(comm, balancer%ranks, ignored)
        evener_balancer_open = c_open(int(comm, c_int), settings, balancer%handle, error)
    end function

    subroutine evener_balancer_close(balancer)
        type(evener_balancer), intent(inout) :: balancer
        interface
            subroutine c_close(handle) bind(c, name="evener_balancer_close")
                import
                type(c_ptr), value :: handle
            end subroutine
        end interface

        call c_close(balancer%handle)
        balancer = evener_balancer()
    end subroutine

    ! A copy, so ask again after each step.
    type(evener_shares) function evener_balancer_shares(balancer) result(shares)
        type(evener_balancer), intent(in) :: balancer
        type, bind(c) :: c_shares
            integer(c_int) :: first, count
            type(c_ptr) :: counts, offsets
            logical(c_bool) :: changed
            type(c_ptr) :: send_counts, send_offsets, receive_counts, receive_offsets
        end type
        type(c_shares), pointer :: now
        interface
            type(c_ptr) function c_shares_of(handle) bind(c, name="evener_balancer_shares")
                import
                type(c_ptr), value :: handle
            end function
        end interface

        call c_f_pointer(c_shares_of(balancer%handle), now)
        shares%first = now%first
        shares%count = now%count
        shares%changed = now%changed
        call copy(now%counts, shares%counts)
        call copy(now%offsets, shares%offsets)
        call copy(now%send_counts, shares%send_counts)
        call copy(now%send_offsets, shares%send_offsets)
        call copy(now%receive_counts, shares%receive_counts)
        call copy(now%receive_offsets, shares%receive_offsets)
    contains
        subroutine copy(address, numbers)
            type(c_ptr), intent(in) :: address
            integer, allocatable, intent(out) :: numbers(:)
            integer(c_int), pointer :: given(:)

            call c_f_pointer(address, given, [balancer%ranks])
            allocate (numbers(balancer%ranks))
            numbers(:) = given
        end subroutine
    end function

    ! Keeps no model.
    integer(c_int) function evener_balancer_measure(balancer, timer, data, error)
        type(evener_balancer), intent(in) :: balancer
        procedure(evener_timer) :: timer
        type(c_ptr), intent(in) :: data
        type(evener_error), intent(inout), optional :: error
        interface
            integer(c_int) function c_measure(handle, timer, data, model, error) bind(c, name="evener_balancer_measure")
                import
                type(c_ptr), value :: handle, data, model
                type(c_funptr), value :: timer
                type(evener_error), intent(inout), optional :: error
            end function
        end interface

        evener_balancer_measure = c_measure(balancer%handle, c_funloc(timer), data, c_null_ptr, error)
    end function

    integer(c_int) function evener_balancer_step(balancer, seconds, error)
        type(evener_balancer), intent(in) :: balancer
        real(c_double), intent(in) :: seconds
        type(evener_error), intent(inout), optional :: error
        interface
            integer(c_int) function c_step(handle, seconds, error) bind(c, name="evener_balancer_step")
                import
                type(c_ptr), value :: handle
                real(c_double), value :: seconds
                type(evener_error), intent(inout), optional :: error
            end function
        end interface

        evener_balancer_step = c_step(balancer%handle, seconds, error)
    end function

    ! Fortran's arrays are not from malloc, so the program moves them with MPI_Alltoallv, and gives the time here.
    subroutine evener_balancer_moved(balancer, seconds)
        type(evener_balancer), intent(in) :: balancer
        real(c_double), intent(in) :: seconds
        interface
            subroutine c_moved(handle, seconds) bind(c, name="evener_balancer_moved")
                import
                type(c_ptr), value :: handle
                real(c_double), value :: seconds
            end subroutine
        end interface

        call c_moved(balancer%handle, seconds)
    end subroutine
end module
