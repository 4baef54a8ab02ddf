/* Members of JSON objects that several commands write. */
#ifndef ARCTALLY_TOOL_VIEW_JSON_FIELDS_H
#define ARCTALLY_TOOL_VIEW_JSON_FIELDS_H

#include "tool/model/model.h"
#include "tool/util/json.h"

void write_in_unit(FILE *out, enum figure figure, uint64_t value);

void write_json_figure(struct json *json, const char *key, const struct figures *figures,
                       enum figure figure);
void write_json_figures(struct json *json, const struct figures *figures,
                        const struct figures *whole);
void write_json_whole(struct json *json, const struct model *model, enum reach reach);
/* Nothing, unless a part of the total time is estimated. */
void write_json_estimate(struct json *json, const struct figures *figures);

#endif
