#include "temporary.h"

#include "memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

char *make_temporary_folder(const char *purpose, struct failure *failure)
{
    const char *chosen = getenv("TMPDIR");
    const char *parent = chosen && chosen[0] ? chosen : "/tmp";
    char *folder = format_string("%s/arctally-%s-XXXXXX", parent, purpose);
    char *absolute = mkdtemp(folder) ? realpath(folder, NULL) : NULL;

    if (!absolute)
        fail(failure, "%s: %s", folder, strerror(errno));
    return absolute;
}
