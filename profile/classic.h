/* Which gmon.out and mon.out files a profile gives, and where they go. */
#ifndef ARCTALLY_PROFILE_CLASSIC_H
#define ARCTALLY_PROFILE_CLASSIC_H

#include "calls.h"

enum classic_format { CLASSIC_GMON, CLASSIC_MON, CLASSIC_FORMATS };

const char *classic_file_name(enum classic_format format);

/* Whether the module's calls were counted, so that it has classic files. */
bool has_classic_files(const struct tally_module *module);

/* Writes one file for a module that has_classic_files. */
int classic_write(const struct call_graph *graph, uint32_t module, enum classic_format format,
                  int directory, const char *name);

/* Writes a pair named after the module, as in libz.so.1.gmon.out. Returns the first error. */
int classic_write_named_pair(const struct call_graph *graph, uint32_t module, int directory);

#endif
