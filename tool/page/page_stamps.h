/* When each part of a page's rows happened, so that the page can narrow them to a stretch of the
   run as --since and --until do, or to one slow call. */
#ifndef ARCTALLY_TOOL_PAGE_STAMPS_H
#define ARCTALLY_TOOL_PAGE_STAMPS_H

#include "page_rows.h"

/* The page's times are in microseconds from the start of the run, which halves their room. */
enum { NS_PER_TICK = 1000 };

static inline uint64_t ticks_in(uint64_t nanoseconds)
{
    return (nanoseconds + NS_PER_TICK / 2) / NS_PER_TICK;
}

/* Writes the members "stamps" and "sightings" of the open object. `slow_calls` is a LIST of const
   struct single_call *. It may add empty rows, so it has to come before the rows are written. */
void write_page_stamps(struct json *json, struct page_rows *page, const struct table *slow_calls);

#endif
