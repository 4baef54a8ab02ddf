#include "replacement.h"

#include "interrupt.h"
#include "lib/base/output.h"
#include "lib/base/permissions.h"
#include "lib/base/text.h"
#include "memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A signal handler walks this list, so an entry is whole before it joins and until it has left. */
static struct replacement *pending;

static void remove_pending_drafts(void)
{
    for (const struct replacement *at = pending; at; at = at->next_pending)
        unlink(at->draft);
}

void replacement_begin(struct replacement *replacement, const char *path)
{
    static bool cleans_up_at_exit;
    char name[TEMPORARY_NAME_SIZE];

    if (!cleans_up_at_exit)
        cleans_up_at_exit = atexit(remove_pending_drafts) == 0;
    on_interrupt(remove_pending_drafts);
    temporary_name(name);
    char *draft = format_string("%.*s%s", (int)(base_name(path) - path), path, name);
    *replacement = (struct replacement){path, draft, pending};
    atomic_signal_fence(memory_order_seq_cst);
    pending = replacement;
}

bool replacement_commit(const struct replacement *replacement)
{
    return rename(replacement->draft, replacement->path) == 0;
}

bool replacement_exchange(const struct replacement *replacement)
{
    return renameat2(AT_FDCWD, replacement->draft, AT_FDCWD, replacement->path, RENAME_EXCHANGE) ==
           0;
}

void replacement_end(struct replacement *replacement)
{
    struct replacement **link = &pending;
    int error = errno;

    unlink(replacement->draft);
    while (*link != replacement)
        link = &(*link)->next_pending;
    *link = replacement->next_pending;
    atomic_signal_fence(memory_order_seq_cst);
    free(replacement->draft);
    replacement->draft = NULL;
    errno = error;
}

FILE *replacement_open(struct replacement *replacement, const char *path, mode_t mode)
{
    struct stat old;
    bool replaces = lstat(path, &old) == 0 && S_ISREG(old.st_mode);

    replacement_begin(replacement, path);
    int fd = replaces ? create_file_like(AT_FDCWD, replacement->draft, path, &old)
                      : open(replacement->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0)
        return checked(fdopen(fd, "w"));
    if (replaces)
        errno = -fd;
    replacement_end(replacement);
    return NULL;
}

bool replacement_close(struct replacement *replacement, FILE *stream)
{
    bool is_written = fflush(stream) == 0 && !ferror(stream);
    bool is_replaced = fclose(stream) == 0 && is_written && replacement_commit(replacement);

    replacement_end(replacement);
    return is_replaced;
}
