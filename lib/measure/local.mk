lib_libevener_la_SOURCES += lib/measure/choose.c lib/measure/pairs.c lib/measure/pairs.h lib/measure/samples.c \
	lib/measure/samples.h lib/measure/shares.c lib/measure/series.c lib/measure/series.h lib/measure/timing.c \
	lib/measure/timing.h

UNIT_TESTS += tests/unit/measure tests/unit/pairs tests/unit/series
tests_unit_measure_LDADD = $(UNIT_LIBS)
tests_unit_pairs_LDADD = $(UNIT_LIBS)
tests_unit_series_LDADD = $(UNIT_LIBS)
