lib_libevener_la_SOURCES += lib/model/curve.c lib/model/curve.h lib/model/model.c lib/model/network.c \
	lib/model/network.h lib/model/run.c lib/model/run.h

UNIT_TESTS += tests/unit/curve tests/unit/formats tests/unit/network
tests_unit_network_LDADD = $(UNIT_LIBS)
tests_unit_curve_LDADD = $(UNIT_LIBS)
tests_unit_formats_LDADD = $(UNIT_LIBS)
EXTRA_DIST += tests/data/version1.dist tests/data/version1.model
