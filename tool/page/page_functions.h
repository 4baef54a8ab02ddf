/* The functions that an HTML page mentions, numbered as they are met. Those that a comparison pairs
   share a number, and <outside> has 0. */
#ifndef ARCTALLY_TOOL_PAGE_FUNCTIONS_H
#define ARCTALLY_TOOL_PAGE_FUNCTIONS_H

#include "page_labels.h"
#include "tool/export/export.h"
#include "tool/util/json.h"

struct page_functions {
    const struct diff *diff; /* or NULL */
    struct table all;        /* struct page_function */
    struct table changes;    /* those of the comparison, by name */
};

struct page_functions page_functions_begin(const struct export_request *request);
uint32_t page_function_number(struct page_functions *functions, const struct model *model,
                              uint32_t function);
void write_page_functions(struct json *json, const char *key,
                          const struct page_functions *functions);

#endif
