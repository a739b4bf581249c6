bin_PROGRAMS += tools/partitioner
tools_partitioner_SOURCES = tools/src/partitioner/arguments.c tools/src/partitioner/files.c \
	tools/src/partitioner/json.c tools/src/partitioner/main.c tools/src/partitioner/partitioner.h \
	tools/src/partitioner/report.c
tools_partitioner_LDADD = $(TOOL_LIBS)

COMMAND_TESTS += tests/partitioner.bats
COMMAND_TESTS += tests/nodes.bats

check_LTLIBRARIES += tests/partitioner/libabi1.la tests/partitioner/libabi2.la
tests_partitioner_libabi1_la_SOURCES = tests/partitioner/declared.c
tests_partitioner_libabi1_la_CPPFLAGS = $(AM_CPPFLAGS) -DOLD_ABI
tests_partitioner_libabi1_la_LDFLAGS = $(MODULE) -rpath $(plugindir)
tests_partitioner_libabi1_la_LIBADD = lib/libevener.la
tests_partitioner_libabi2_la_SOURCES = tests/partitioner/declared.c
tests_partitioner_libabi2_la_LDFLAGS = $(MODULE) -rpath $(plugindir)
tests_partitioner_libabi2_la_LIBADD = lib/libevener.la
