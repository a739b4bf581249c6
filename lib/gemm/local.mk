lib_libevener_la_SOURCES += lib/gemm/calibrate.c lib/gemm/calibrate.h lib/gemm/check.c lib/gemm/check.h \
	lib/gemm/plan.c lib/gemm/plan.h lib/gemm/workspace.c lib/gemm/workspace.h \
	lib/gemm/outline.c lib/gemm/outline.h lib/gemm/price.c lib/gemm/price.h lib/gemm/product.c lib/gemm/product.h lib/gemm/rates.c lib/gemm/rates.h \
	lib/gemm/schedule.c lib/gemm/schedule.h lib/gemm/team.c lib/gemm/team.h lib/gemm/worker.c lib/gemm/worker.h

UNIT_TESTS += tests/unit/check tests/unit/gemm tests/unit/int8 tests/unit/node tests/unit/team
EXTRA_DIST += tests/unit/products.h
tests_unit_check_LDADD = $(UNIT_LIBS)
tests_unit_gemm_CPPFLAGS = $(AM_CPPFLAGS) -DBUILT_BACKENDS='$(CPU_BACKENDS:%="%",)'
tests_unit_gemm_LDADD = $(UNIT_LIBS)
tests_unit_int8_LDADD = $(UNIT_LIBS)
tests_unit_node_LDADD = $(UNIT_LIBS)
tests_unit_team_LDADD = $(UNIT_LIBS)

lib_libevener_la_SOURCES += lib/gemm/node.c lib/gemm/node.h lib/gemm/region.c lib/gemm/region.h lib/gemm/steps.c \
	lib/gemm/steps.h lib/gemm/pace.c lib/gemm/pace.h
lib_libevener_la_SOURCES += lib/gemm/leftovers.c lib/gemm/leftovers.h lib/gemm/mover.c lib/gemm/mover.h
