/* The regions and ranks in threads' labels, and the options that choose among them. */
#ifndef ARCTALLY_TOOL_REGIONS_H
#define ARCTALLY_TOOL_REGIONS_H

#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

/* The rank + 1, or 0. */
uint64_t label_rank(const char *label);
/* Empty outside any region. */
const char *label_path(const char *label);
/* As in "outer > inner". */
char *region_name(const char *path);

/* --region and --rank. They narrow every profile that is opened afterwards. */
extern const struct argp label_parser;

bool chooses_labels(void);
bool is_label_chosen(const char *label);

#endif
