/* The regions and ranks in threads' labels, and the options that choose among them. */
#ifndef ARCTALLY_TOOL_INPUT_REGIONS_H
#define ARCTALLY_TOOL_INPUT_REGIONS_H

#include "lib/layout/tables.h"

#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

/* As in "outer > inner". */
char *region_name(const char *path);

/* --region and --rank. They narrow every profile that is opened afterwards. */
extern const struct argp label_parser;

bool chooses_labels(void);
bool is_label_chosen(const struct total_thread *thread, const char *region, void *data);

#endif
