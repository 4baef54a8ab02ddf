#include "perf_map.h"

#include "lib/profile/builder.h"
#include "tool/util/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct generated_function {
    uint64_t address, size;
    const char *name;
};

static bool read_number(char **text, uint64_t *number)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0;
}

/* Where code was replaced, the last name for its address wins. */
static void read_functions(FILE *file, struct table *functions)
{
    char *line = NULL;
    size_t room = 0;

    while (getline(&line, &room, file) > 0) {
        struct generated_function function;
        char *rest = line;
        if (!read_number(&rest, &function.address) || !read_number(&rest, &function.size) ||
            function.address != place_address(function.address) || function.size - 1 >= UINT32_MAX)
            continue;
        function.name = copy_part_in(functions->zone, rest, strcspn(rest, "\r\n"));
        *(struct generated_function *)record_for(functions, &function.address) = function;
    }
    free(line);
}

/* Anyone can write to its folder, so another user's file is trusted only by root. */
static FILE *open_map(const char *path, struct failure *failure)
{
    int fd = open_at(AT_FDCWD, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;

    if (fd < 0)
        fail(failure, "%s: cannot open: %s", path, error_text(fd));
    else if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        fail(failure, "%s: not a regular file", path);
    else if (status.st_uid != 0 && geteuid() != 0 && status.st_uid != geteuid())
        fail(failure, "%s: it belongs to another user", path);
    else
        return checked(fdopen(fd, "r"));
    close_file(fd);
    return NULL;
}

const struct description *perf_map_describe(const char *path, const struct module_id *id,
                                            struct zone *zone, struct failure *failure)
{
    FILE *file = open_map(path, failure);
    if (!file)
        return NULL;

    struct zone scratch = {0};
    struct table functions = KEYED_TABLE(&scratch, struct generated_function, size);
    struct builder builder;

    read_functions(file, &functions);
    fclose(file);
    builder_init(&builder, &scratch, id);
    EACH (const struct generated_function, function, &functions)
        builder_add_function(&builder,
                             (struct module_function){.address = function->address,
                                                      .size = (uint32_t)function->size,
                                                      .flags = FUNCTION_PLAIN,
                                                      .counter = NO_INDEX},
                             function->name, "", 0);
    struct bytes bytes = builder_finish(&builder, zone);
    zone_release(&scratch);

    struct description *description = allocate_in(zone, 1, sizeof *description);
    if (description_parse(zone, description, bytes, failure))
        return description;
    fail(failure, "%s: its names can't be used", path);
    return NULL;
}
