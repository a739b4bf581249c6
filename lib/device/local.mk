lib_libevener_la_SOURCES += lib/device/device.c lib/device/device.h lib/device/gpus.c lib/device/gpus.h \
	lib/device/pinned.c lib/device/pinned.h
