/* The parts of an HTML page's data. html/data.js reads what is written here. */
#ifndef ARCTALLY_TOOL_PAGE_PAGE_PARTS_H
#define ARCTALLY_TOOL_PAGE_PAGE_PARTS_H

#include "page_rows.h"

/* Writes the members "profile" and "before" of the open object, and the sentences that lead. */
void write_page_profiles(struct json *json, const struct export_request *request,
                         struct page_functions *functions);

/* A JSON object with the lines of the functions that matter most, by their numbers; null if the
 * request leaves source out. */
void write_page_source(FILE *out, const struct export_request *request,
                       const struct page_functions *functions);

/* Writes the member "timeline" of the open object, unless nothing in the profile has a time: a
   track for each thread, the slow calls and the heap. It has to come before the rows are written.
 */
void write_page_timeline(struct json *json, struct page_rows *page,
                         struct page_functions *functions);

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
