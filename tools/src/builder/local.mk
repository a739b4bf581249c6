if HAVE_MPI
bin_PROGRAMS += tools/builder
endif
tools_builder_SOURCES = tools/src/builder/inventory.c tools/src/builder/journal.c tools/src/builder/progress.c \
	tools/src/builder/main.c tools/src/builder/member.c tools/src/builder/report.c tools/src/builder/memory.c \
	tools/src/builder/settings.c tools/src/builder/builder.h tools/src/builder/team.c
tools_builder_CPPFLAGS = $(MPI_CPPFLAGS)
tools_builder_LDADD = $(MPI_TOOL_LIBS) $(GSL_LIBS)

check_LTLIBRARIES += tests/builder/libtoy.la
tests_builder_libtoy_la_SOURCES = tests/builder/toy.c
tests_builder_libtoy_la_LDFLAGS = $(MODULE) -rpath $(plugindir)
tests_builder_libtoy_la_LIBADD = lib/libevener.la

UNIT_TESTS += tests/unit/run
tests_unit_run_LDADD = $(UNIT_LIBS)
COMMAND_TESTS += tests/builder.bats
EXTRA_DIST += tests/builder/models-001/ranks.json
