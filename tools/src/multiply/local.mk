MULTIPLY_FILES = tools/src/multiply/arguments.c tools/src/multiply/multiply.h tools/src/multiply/report.c \
	tools/src/multiply/task.c
tools_evener_SOURCES += $(MULTIPLY_FILES)

if HAVE_MPI
bin_PROGRAMS += tools/evener-multiply
endif
tools_evener_multiply_SOURCES = tools/src/multiply/ranks.c $(MULTIPLY_FILES)
tools_evener_multiply_CPPFLAGS = $(MPI_CPPFLAGS)
tools_evener_multiply_LDADD = $(MPI_TOOL_LIBS) $(HWLOC_LIBS)

COMMAND_TESTS += tests/files.bats
EXTRA_DIST += tests/files.py
