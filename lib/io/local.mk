lib_libevener_la_SOURCES += lib/io/blocks.c lib/io/formats.h lib/io/market.c lib/io/matrix.c lib/io/matrix.h \
	lib/io/npy.c lib/io/overflow.c lib/io/result.c lib/io/result.h lib/io/share.c lib/io/share.h lib/io/stamp.c \
	lib/io/stamp.h lib/io/out_of_core.c lib/io/out_of_core.h

UNIT_TESTS += tests/unit/matrix
tests_unit_matrix_LDADD = $(UNIT_LIBS)
