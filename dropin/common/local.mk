# Each drop-in has these built in.
DROPIN_COMMON = dropin/common/own.c dropin/common/own.h dropin/common/setting.c dropin/common/setting.h \
	dropin/common/fork.c dropin/common/fork.h dropin/common/timings.c dropin/common/timings.h dropin/common/object.c dropin/common/object.h \
	dropin/common/references.c dropin/common/stubs.c dropin/common/stubs.h \
	dropin/common/references.h dropin/common/account.c dropin/common/account.h dropin/common/counters.h dropin/common/rank.h
# A drop-in takes the addresses of its own entries, and other objects' stubs lie in it.
DROPIN_LDFLAGS = -Wl,-Bsymbolic-functions -Wl,-z,nodelete

UNIT_TESTS += tests/unit/timings
tests_unit_timings_SOURCES = tests/unit/timings.c dropin/common/timings.c
tests_unit_timings_LDADD = $(CMOCKA_LIBS)
