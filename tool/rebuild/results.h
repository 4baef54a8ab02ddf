/* A run's results, as messages, as a table and as JSON. */
#ifndef ARCTALLY_TOOL_REBUILD_RESULTS_H
#define ARCTALLY_TOOL_REBUILD_RESULTS_H

#include "run.h"
#include "tool/util/destination.h"

#include <stdio.h>

/* The result in words, with its reason. */
const char *result_text(const struct outcome *outcome);
/* Prints the job's remarks, and the first of its losses and differences. */
void print_findings(const struct rebuild *job);

/* Replaces results.json in the output folder. Only the first failure is reported. */
void save_results(struct run *run);
void print_results(const struct destination *destination, const struct run *run, bool as_json);

#endif
