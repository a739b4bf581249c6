lib_libevener_la_SOURCES += lib/partition/algorithm.c lib/partition/algorithm.h lib/partition/balance.c \
	lib/partition/balance.h lib/partition/columns.c lib/partition/columns.h lib/partition/constant.c \
	lib/partition/distribution.c lib/partition/distribution.h lib/partition/even.c lib/partition/geometric.c \
	lib/partition/layout.c lib/partition/layout.h lib/partition/level.c lib/partition/level.h lib/partition/manual.c \
	lib/partition/multiroot.c lib/partition/nrrp.c lib/partition/optimal.c lib/partition/partial.c \
	lib/partition/partition.c lib/partition/points.c lib/partition/points.h \
	lib/partition/stretch.h lib/partition/sums.c lib/partition/sums.h \
	lib/partition/history.c lib/partition/history.h lib/partition/zones.c lib/partition/zones.h
pkginclude_HEADERS += include/evener/distribution.h

UNIT_TESTS += tests/unit/balance tests/unit/layout tests/unit/partition
tests_unit_balance_LDADD = $(UNIT_LIBS)
tests_unit_layout_LDADD = $(UNIT_LIBS)
tests_unit_partition_LDADD = $(UNIT_LIBS)
