/* What the keeper asks of a member's runtime. */
#ifndef ARCTALLY_TOOL_WAKE_REQUEST_H
#define ARCTALLY_TOOL_WAKE_REQUEST_H

#include "member.h"

/* `filters` are those of the thread that is to be admitted first. */
bool request_waking(struct member *member, const struct filter_set *filters);
bool request_sleep(const struct member *member);

/* Answers the runtime's call for a file, which has `socket` for that. */
void give_file(struct member *member, int socket);
/* Names that file if the process has made its arena there, and removes it otherwise. */
void settle_given_file(struct member *member, bool is_used);

#endif
