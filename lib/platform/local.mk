lib_libevener_la_SOURCES += lib/platform/affinity.c lib/platform/allocation.c lib/platform/allocation.h \
	lib/platform/binding.c lib/platform/binding.h lib/platform/cgroup.c lib/platform/cgroup.h lib/platform/hosts.c \
	lib/platform/hosts.h lib/platform/machine.c lib/platform/machine.h lib/platform/machinefile.c \
	lib/platform/memory.c lib/platform/memory.h lib/platform/sharing.c lib/platform/rank_cores.c \
	lib/platform/rank_cores.h

UNIT_TESTS += tests/unit/platform
tests_unit_platform_LDADD = $(UNIT_LIBS) $(HWLOC_LIBS)
UNIT_TESTS += tests/unit/allocation
tests_unit_allocation_LDADD = $(UNIT_LIBS)
EXTRA_DIST += tests/unit/scratch.h
