lib_libevener_la_SOURCES += lib/planner/cut.c lib/planner/cluster.c lib/planner/cluster.h lib/planner/nodes.c \
	lib/planner/plan.c lib/planner/plan.h lib/planner/simulate.c lib/planner/problem.c lib/planner/private.h \
	lib/planner/predictor.c lib/planner/predictor.h lib/planner/request.c lib/planner/request.h lib/planner/solve.c \
	lib/planner/solve.h lib/planner/sources.c lib/planner/traffic.c lib/planner/traffic.h

UNIT_TESTS += tests/unit/zones
tests_unit_zones_LDADD = $(UNIT_LIBS)
tests_unit_zones_SOURCES = tests/unit/zones.c tests/unit/platforms.h
