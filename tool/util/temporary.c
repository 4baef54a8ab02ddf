#include "temporary.h"

#include "memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

char *make_temporary_folder(const char *purpose, struct failure *failure)
{
    const char *chosen = getenv("TMPDIR");
    char *folder = format_string("%s/arctally-%s-XXXXXX",
                                 chosen && chosen[0] == '/' ? chosen : "/tmp", purpose);

    if (mkdtemp(folder))
        return folder;
    fail(failure, "%s: %s", folder, strerror(errno));
    return NULL;
}
