lib_libevener_la_SOURCES += lib/launch/compare.c lib/launch/conf.c lib/launch/conf.h lib/launch/files.c \
	lib/launch/files.h lib/launch/read.c lib/launch/read.h lib/launch/rank_list.c lib/launch/rank_list.h \
	lib/launch/script.c lib/launch/script.h

UNIT_TESTS += tests/unit/launch
tests_unit_launch_LDADD = $(UNIT_LIBS)
