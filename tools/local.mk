noinst_LTLIBRARIES += tools/libcommon.la
tools_libcommon_la_SOURCES = tools/src/common/choices.c tools/src/common/choices.h tools/src/common/mpirun.c \
	tools/src/common/mpirun.h tools/src/common/program.c tools/src/common/program.h \
	tools/src/common/tally.c tools/src/common/tally.h
TOOL_LIBS = tools/libcommon.la lib/libevener.la $(JANSSON_LIBS) -lm

if HAVE_MPI
noinst_LTLIBRARIES += tools/libcommon_mpi.la
endif
tools_libcommon_mpi_la_SOURCES = tools/src/common/mpi_program.c tools/src/common/mpi_program.h
tools_libcommon_mpi_la_CPPFLAGS = $(MPI_CPPFLAGS)
MPI_TOOL_LIBS = tools/libcommon_mpi.la lib/libevener_mpi.la $(TOOL_LIBS) $(MPI_LIBS)

include tools/src/builder/local.mk
include tools/src/partitioner/local.mk
include tools/src/evener/local.mk
include tools/src/launcher/local.mk
include tools/src/plot/local.mk
include tools/src/multiply/local.mk

if HAVE_MPI
check_PROGRAMS += tests/flood
endif
tests_flood_CPPFLAGS = $(MPI_CPPFLAGS)
tests_flood_LDADD = $(MPI_TOOL_LIBS)
COMMAND_TESTS += tests/cluster.bats

if HAVE_MPI
check_PROGRAMS += tests/parent
endif
tests_parent_CPPFLAGS = $(MPI_CPPFLAGS)
tests_parent_LDADD = $(MPI_TOOL_LIBS)
COMMAND_TESTS += tests/places.bats
