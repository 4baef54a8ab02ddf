/* Reads any bytes as a snapshot log, and adds it up by snapshot and by line. An input of even size
   has its checksums put right first, since no mutation would get past them. */
#include "lib/base/hash.h"
#include "lib/base/system.h"
#include "tool/input/log_file.h"
#include "tool/input/log_source.h"
#include "tool/model/build.h"
#include "tool/model/groups.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void repair_checksums(uint8_t *data, size_t size)
{
    struct log_record_head head;
    struct tables_header body;

    for (size_t at = 0; at + sizeof head + sizeof body <= size; at++) {
        memcpy(&head, data + at, sizeof head);
        memcpy(&body, data + at + sizeof head, sizeof body);
        if (memcmp(head.marker, LOG_MARKER, sizeof head.marker) != 0 ||
            body.size > size - at - sizeof head)
            continue;
        head.checksum = stable_hash(data + at + sizeof head, body.size);
        memcpy(data + at, &head, sizeof head);
    }
}

static void use(struct profile *profile)
{
    const struct model *model =
        model_build(profile, (struct model_scope){.inlining = INLINED_ALL, .has_lines = true});
    bool *everything = zone_take(profile_zone(profile), model->function_count, sizeof *everything);

    memset(everything, true, model->function_count);
    if (make_groups(model, BY_SNAPSHOT, everything).count != profile->timeline.snapshots.count)
        abort();
    make_groups(model, BY_FILE, everything);
    if (profile->has_stacks)
        make_groups(model, BY_LINE, everything);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct zone zone = {0};
    struct profile *profile = profile_new("log", (struct profile_request){.labels = ALL_LABELS});
    struct failure failure;
    uint8_t *copy = memcpy(zone_take(&zone, size, 1), data, size);
    int fd = memfd_create("log", 0);

    if (size % 2 == 0)
        repair_checksums(copy, size);
    if (write(fd, copy, size) != (ssize_t)size)
        abort();
    if (read_log(profile, fd, &failure))
        use(profile);
    profile_close(profile);
    close(fd);
    zone_release(&zone);
    return 0;
}
