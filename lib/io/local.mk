lib_libevener_la_SOURCES += lib/io/audit.c lib/io/audit.h lib/io/blocks.c lib/io/formats.h \
	lib/io/market.c lib/io/matrix.c lib/io/matrix.h lib/io/npy.c lib/io/range.c \
	lib/io/range.h lib/io/result.c lib/io/result.h lib/io/share.c lib/io/share.h \
	lib/io/stamp.c lib/io/stamp.h lib/io/stream.c lib/io/stream.h

UNIT_TESTS += tests/unit/audit tests/unit/matrix
tests_unit_audit_LDADD = $(UNIT_LIBS) -ldl
tests_unit_matrix_LDADD = $(UNIT_LIBS)
