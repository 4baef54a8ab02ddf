/* Reads any bytes as a snapshot log, twice over. An input of even size has its checksums put right
   first, since no mutation would get past them. */
#include "lib/base/system.h"
#include "tool/input/log_history.h"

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
        head.checksum = log_checksum((struct bytes){data + at + sizeof head, body.size});
        memcpy(data + at, &head, sizeof head);
    }
}

/* A sum over all that a report would use. */
static uint64_t replay(struct log_history *history)
{
    uint64_t sum = 0;

    for (log_history_rewind(history); log_history_next(history);) {
        sum += history->step.elapsed_ns + history->step.starts_afresh;
        EACH (const struct log_gain, gain, &history->gains) {
            if (gain->function >= history->functions.count)
                abort();
            sum += gain->figures.calls + gain->figures.total.nanoseconds;
        }
        EACH (const uint32_t, warning, &history->record.parts[PART_WARNINGS])
            sum += strlen(log_string(&history->record, *warning));
    }
    EACH (const struct logged_function, function, &history->functions)
        if (function->name)
            sum += strlen(function->name) + strlen(function->module) + strlen(function->file);
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct zone zone = {0};
    struct log_history history;
    struct failure failure;
    uint8_t *copy = memcpy(zone_take(&zone, size, 1), data, size);
    int fd = memfd_create("log", 0);

    if (size % 2 == 0)
        repair_checksums(copy, size);
    if (write(fd, copy, size) != (ssize_t)size)
        abort();
    if (log_history_start(&history, &zone, fd, &failure)) {
        uint64_t first = replay(&history);
        if (replay(&history) != first)
            abort();
    }
    close(fd);
    zone_release(&zone);
    return 0;
}
