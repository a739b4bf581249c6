lib_libevener_la_SOURCES += \
	lib/worker/calibrate.c lib/worker/calibrate.h lib/worker/leftovers.c lib/worker/leftovers.h \
	lib/worker/stealing.c lib/worker/stealing.h lib/worker/worker.c lib/worker/worker.h

UNIT_TESTS += tests/unit/team
tests_unit_team_LDADD = $(UNIT_LIBS)
