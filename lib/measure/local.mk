lib_libevener_la_SOURCES += lib/measure/choose.c lib/measure/pairs.c lib/measure/pairs.h lib/measure/samples.c \
	lib/measure/samples.h lib/measure/shares.c lib/measure/survey.c lib/measure/survey.h lib/measure/timing.c \
	lib/measure/timing.h

UNIT_TESTS += tests/unit/measure tests/unit/pairs tests/unit/survey
tests_unit_measure_LDADD = $(UNIT_LIBS)
tests_unit_pairs_LDADD = $(UNIT_LIBS)
tests_unit_survey_LDADD = $(UNIT_LIBS)
