/* The source text that an HTML page carries. */
#ifndef ARCTALLY_TOOL_PAGE_SOURCE_H
#define ARCTALLY_TOOL_PAGE_SOURCE_H

#include "page_functions.h"

/* A JSON object with the lines of the functions that matter most, by their numbers; null if the
 * request leaves source out. */
void write_page_source(FILE *out, const struct export_request *request,
                       const struct page_functions *functions);

#endif
