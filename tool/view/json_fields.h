/* Members of JSON objects that several commands write. */
#ifndef ARCTALLY_TOOL_VIEW_JSON_FIELDS_H
#define ARCTALLY_TOOL_VIEW_JSON_FIELDS_H

#include "tool/model/model.h"

#include <stdio.h>

/* These start with a comma. */
void write_json_text(FILE *out, const char *key, const char *text);
void write_json_count(FILE *out, const char *key, uint64_t count);
void write_json_seconds(FILE *out, const char *key, uint64_t nanoseconds);
/* `texts` is a LIST of const char *. */
void write_json_texts(FILE *out, const char *key, const struct table *texts);
void write_json_warnings(FILE *out, const struct profile *profile);
void write_json_figure(FILE *out, const char *key, const struct figures *figures,
                       enum figure figure);
void write_json_whole(FILE *out, const struct model *model, enum reach reach);

/* These don't. */
void write_in_unit(FILE *out, enum figure figure, uint64_t value);
void write_json_figures(FILE *out, const struct figures *figures, const struct figures *whole);
/* Nothing, unless a part of the total time is estimated. */
void write_json_estimate(FILE *out, const struct figures *figures);

#endif
