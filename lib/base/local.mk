lib_libevener_la_SOURCES += lib/base/array.c lib/base/array.h lib/base/range.h lib/base/clock.c lib/base/clock.h lib/base/facts.c \
	lib/base/file.c lib/base/file.h lib/base/lines.c lib/base/lines.h lib/base/number.c lib/base/number.h \
	lib/base/options.c lib/base/options.h lib/base/parallel.c lib/base/parallel.h lib/base/past_cache.h lib/base/plugin.c \
	lib/base/plugin.h lib/base/shared.c lib/base/shared.h lib/base/table.c lib/base/table.h lib/base/words.c \
	lib/base/words.h lib/base/hash.c lib/base/hash.h lib/base/thread.h
lib_libevener_la_SOURCES += lib/base/statistics.c lib/base/statistics.h

plugin_LTLIBRARIES += lib/gsl.la
lib_gsl_la_SOURCES = lib/base/gsl.c lib/base/gsl.h
lib_gsl_la_LDFLAGS = $(MODULE)
lib_gsl_la_LIBADD = $(GSL_LIBS)
EXTRA_lib_libevener_la_DEPENDENCIES += lib/gsl.la

UNIT_TESTS += tests/unit/statistics
tests_unit_statistics_LDADD = $(UNIT_LIBS)

UNIT_TESTS += tests/unit/base
tests_unit_base_LDADD = $(UNIT_LIBS)

UNIT_TESTS += tests/unit/shared
tests_unit_shared_LDADD = $(UNIT_LIBS)
