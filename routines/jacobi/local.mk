noinst_LTLIBRARIES += routines/jacobi/librows.la
routines_jacobi_librows_la_SOURCES = routines/jacobi/gpu.c routines/jacobi/routine.c routines/jacobi/rows.c \
	routines/jacobi/rows.h routines/jacobi/system.c routines/jacobi/system.h
routines_jacobi_librows_la_CPPFLAGS = $(AM_CPPFLAGS) -DDEFAULT_BACKEND='"$(DEFAULT_BACKEND)"'

plugin_LTLIBRARIES += routines/jacobi/libjacobi.la
routines_jacobi_libjacobi_la_SOURCES =
routines_jacobi_libjacobi_la_LDFLAGS = $(MODULE)
routines_jacobi_libjacobi_la_LIBADD = routines/jacobi/librows.la lib/libevener.la -lm

if HAVE_MPI
bin_PROGRAMS += routines/jacobi/jacobi
endif
routines_jacobi_jacobi_SOURCES = routines/jacobi/main.c routines/jacobi/report.c routines/jacobi/solve.c \
	routines/jacobi/solver.h routines/jacobi/start.c
routines_jacobi_jacobi_CPPFLAGS = $(MPI_CPPFLAGS)
routines_jacobi_jacobi_LDADD = routines/jacobi/librows.la $(MPI_TOOL_LIBS)

UNIT_TESTS += tests/unit/jacobi
tests_unit_jacobi_LDADD = routines/jacobi/librows.la $(UNIT_LIBS)
COMMAND_TESTS += tests/jacobi.bats
