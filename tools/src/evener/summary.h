/* What a program's calls came to, for people and for programs. */
#ifndef EVENER_TOOLS_SUMMARY_H
#define EVENER_TOOLS_SUMMARY_H

#include "../../../dropin/common/counters.h"

/* On standard error. */
void summary_print(const counters *account);
evener_status summary_write(const counters *account, const char *path, evener_error *error);
evener_status summary_send(const counters *account, int descriptor, evener_error *error);

/* Tells a report from other JSON. */
#define SUMMARY_BEGINNING "{\n  \"routines\": "

#endif
