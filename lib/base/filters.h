/* Runs a seccomp filter's program, to learn what the kernel would do with a system call. */
#ifndef ARCTALLY_LIB_BASE_FILTERS_H
#define ARCTALLY_LIB_BASE_FILTERS_H

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

enum { SYSTEM_CALL_ARGUMENTS = 6 };

/* True only if the call is sure to run. With NULL for `arguments`, that has to hold whatever they
   are. A program that is malformed, or asks where the call comes from, allows nothing. */
bool filter_allows(const struct sock_filter *code, size_t length, long number,
                   const long *arguments);

#endif
