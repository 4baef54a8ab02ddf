/* The formats of `arctally export`. */
#ifndef ARCTALLY_TOOL_EXPORT_EXPORT_H
#define ARCTALLY_TOOL_EXPORT_EXPORT_H

#include "lib/profile/classic.h"
#include "tool/compare/diff.h"

#include <stdio.h>

struct export_request {
    const struct model *model;
    enum figure figure; /* at the top of stacks or in code, for the formats that hold one metric */
    const char *title;  /* the program's name */
    const struct diff *diff; /* for a page that compares; `model` is then its later side */
    const char *source_directory;
    bool omits_source;
    bool parts_threads;
    bool has_threshold;
    double threshold; /* in percent */
};

void export_callgrind(FILE *out, const struct export_request *request);
void export_pprof(FILE *out, const struct export_request *request);
void export_folded(FILE *out, const struct export_request *request);
void export_speedscope(FILE *out, const struct export_request *request);
void export_dot(FILE *out, const struct export_request *request);
void export_lcov(FILE *out, const struct export_request *request);

/* A `module` of NULL is the main one. */
bool view_of_module(struct classic_view *view, const struct profile *profile, const char *module,
                    struct failure *failure);
/* For one gmon file of every module, and the symbols that gprof needs with it. */
void view_of_all_modules(struct classic_view *view, const struct model *model);
void write_gmon_symbols(FILE *out, const struct model *model);

bool write_classic_file(const struct classic_view *view, enum classic_format format,
                        const char *path, struct failure *failure);
bool write_classic_stream(const struct classic_view *view, enum classic_format format, FILE *out,
                          struct failure *failure);

#endif
