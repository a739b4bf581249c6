# Each drop-in has these built in.
DROPIN_COMMON = dropin/common/own.c dropin/common/own.h dropin/common/setting.c dropin/common/setting.h \
	dropin/common/timings.c dropin/common/timings.h
