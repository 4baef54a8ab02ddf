/* The profile, or the two that are compared, in an HTML page's data. html/data.js reads what is
 * written here. */
#ifndef ARCTALLY_TOOL_PAGE_PROFILE_H
#define ARCTALLY_TOOL_PAGE_PROFILE_H

#include "page_functions.h"

/* Writes the members "profile" and "before" of the open object, and the sentences that lead. */
void write_page_profiles(struct json *json, const struct export_request *request,
                         struct page_functions *functions);

#endif
