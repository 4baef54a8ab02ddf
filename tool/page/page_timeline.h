/* The timeline in an HTML page's data: a track for each thread, the slow calls and the heap. */
#ifndef ARCTALLY_TOOL_PAGE_TIMELINE_H
#define ARCTALLY_TOOL_PAGE_TIMELINE_H

#include "page_rows.h"

/* Writes the member "timeline" of the open object, unless nothing in the profile has a time. It has
   to come before the rows are written. */
void write_page_timeline(struct json *json, struct page_rows *page,
                         struct page_functions *functions);

#endif
