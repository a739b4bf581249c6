lib_libevener_mpi_la_SOURCES += lib/mpi/job.c lib/mpi/job.h lib/mpi/network.c lib/mpi/watch.c lib/mpi/watch.h
lib_libevener_mpi_la_SOURCES += lib/mpi/balancer.c lib/mpi/balancer.h lib/mpi/partial.c

if HAVE_TEST_TOOLS
check_PROGRAMS += tests/balancer
endif
tests_balancer_CPPFLAGS = $(MPI_CPPFLAGS)
tests_balancer_LDADD = lib/libevener_mpi.la $(UNIT_LIBS) $(MPI_LIBS)
COMMAND_TESTS += tests/balancer.bats

lib_libevener_mpi_la_SOURCES += lib/mpi/distribution.c lib/mpi/distribution.h lib/mpi/exchange.c \
	lib/mpi/exchange.h lib/mpi/distributed.c lib/mpi/distributed.h lib/mpi/handle.c lib/mpi/panels.c \
	lib/mpi/piece.c lib/mpi/piece.h lib/mpi/rebalance.c lib/mpi/tile.c lib/mpi/tile.h \
	lib/mpi/channel.h lib/mpi/exchange_plan.c lib/mpi/arena.c lib/mpi/arena.h lib/mpi/cost.c lib/mpi/panels.h \
	lib/mpi/segments.c lib/mpi/segments.h lib/mpi/solve.c lib/mpi/solve.h lib/mpi/split.c lib/mpi/triangle.c \
	lib/mpi/triangle.h lib/mpi/workload.c lib/mpi/workload.h lib/mpi/files.c lib/mpi/files.h lib/mpi/shared_gpu.c
if HAVE_TEST_TOOLS
check_PROGRAMS += tests/distributed
endif
tests_distributed_CPPFLAGS = $(MPI_CPPFLAGS)
tests_distributed_LDADD = lib/libevener_mpi.la $(UNIT_LIBS) $(MPI_LIBS)
COMMAND_TESTS += tests/distributed.bats
