#ifndef ARCTALLY_TOOL_UTIL_GZIP_H
#define ARCTALLY_TOOL_UTIL_GZIP_H

#include <stdio.h>

/* Writes a gzip file of stored blocks: valid for any reader, and no smaller than the data. */
void write_gzip(FILE *out, const unsigned char *data, size_t size);

#endif
