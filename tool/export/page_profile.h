/* One profile in an HTML page's data. html/data.js reads what is written here. */
#ifndef ARCTALLY_TOOL_EXPORT_PAGE_PROFILE_H
#define ARCTALLY_TOOL_EXPORT_PAGE_PROFILE_H

#include "page_functions.h"

void write_page_profile(struct json *json, const char *key, const struct model *model,
                        struct page_functions *functions);

#endif
