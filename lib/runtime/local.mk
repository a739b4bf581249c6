lib_libevener_la_SOURCES += \
	lib/runtime/copiers.c lib/runtime/copiers.h lib/runtime/graph.c lib/runtime/graph.h \
	lib/runtime/rates.c lib/runtime/rates.h
