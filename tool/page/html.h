/* The HTML page. */
#ifndef ARCTALLY_TOOL_PAGE_HTML_H
#define ARCTALLY_TOOL_PAGE_HTML_H

#include "tool/export/export.h"

void export_html(FILE *out, const struct export_request *request);

#endif
