/* Writes a file under a temporary name, and puts it in place only once it is whole. It gets
   the permissions of the file that it replaces. */
#ifndef ARCTALLY_LIB_BASE_OUTPUT_H
#define ARCTALLY_LIB_BASE_OUTPUT_H

#include "zone.h"

#include <stdint.h>

enum { OUTPUT_BUFFER_SIZE = 32 << 10 };

struct output {
    int directory, fd;
    int error; /* the first one; later writes do nothing */
    const char *name;
    char *temporary;
    char *buffer;
    size_t buffered;
    uint64_t offset; /* of the buffer in the file */
    uint64_t limit;
};

/* `name` is relative to `directory`, and has to outlive the output. Fails with -EEXIST if something
   other than a regular file has that name. Errors show in output_finish. */
void output_begin(struct output *output, struct zone *zone, int directory, const char *name);
void output_write(struct output *output, const void *data, size_t size);
/* Moves forward to `offset`, leaving zeros. */
void output_skip_to(struct output *output, uint64_t offset);
void output_fail(struct output *output, int error);
int output_finish(struct output *output);

enum { TEMPORARY_NAME_SIZE = 40 };

void temporary_name(char name[TEMPORARY_NAME_SIZE]);
/* Creates a file with such a name in `directory`, and returns it open for reading and writing. */
int create_temporary(int directory, char name[TEMPORARY_NAME_SIZE]);

#endif
