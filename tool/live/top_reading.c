#include "top_reading.h"

#include "lib/store/run_state.h"
#include "tool/input/directory_source.h"
#include "tool/input/open.h"
#include "tool/model/build.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static struct reading *reading_of(struct profile *profile, struct model_scope scope,
                                  struct reading_summary summary)
{
    const struct model *model = model_build(profile, scope);
    struct reading *reading = allocate(1, sizeof *reading);

    reading->functions = KEYED_TABLE(&reading->zone, struct function_totals, name);
    for (size_t i = OUTSIDE + 1; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        if (!was_seen(&function->figures))
            continue;
        *(struct function_totals *)record_for(&reading->functions, &function->identity) =
            (struct function_totals){
                function->identity, copy_in(&reading->zone, function_title(model, function)),
                copy_in(&reading->zone, function->module),
                place_address(function->place) != 0 || function->is_inlined, function->figures};
    }
    summary.live_arenas = profile->tally.live_arenas;
    summary.paused_arenas = profile->tally.paused_arenas;
    summary.epoch = profile->tally.epoch;
    summary.whole = model->whole;
    summary.warning_count = profile->warnings.count;
    summary.warning = summary.warning_count
                          ? copy_in(&reading->zone, *(const char **)profile->warnings.records)
                          : "";
    summary.cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    reading->summary = summary;
    return reading;
}

static void *read_totals(void *argument)
{
    struct reader *reader = argument;
    struct reading_summary summary = {.taken_ns = clock_ns(CLOCK_MONOTONIC),
                                      .time_of_day = time(NULL)};
    struct profile *profile = profile_open(reader->path,
                                           (struct profile_request){.needs = NEEDS_DIRECTORY,
                                                                    .allows_empty = true,
                                                                    .sources = reader->sources},
                                           &reader->failure);

    /* Asking takes a lock for a moment, for which a new run would join the last. So it is not
       asked again and again. */
    summary.has_ended = profile && !profile->tally.live_arenas &&
                        (reader->had_ended || !run_is_live(profile->tally.directory));
    if (summary.has_ended && profile_is_empty(profile))
        fail(&reader->failure, "%s: %s", reader->path, empty_profile_advice);
    else if (profile)
        reader->reading = reading_of(profile, reader->scope, summary);
    profile_close(profile);
    eventfd_write(reader->done, 1);
    return NULL;
}

bool reader_start(struct reader *reader)
{
    reader->reading = NULL;
    reader->done = eventfd(0, EFD_CLOEXEC);
    int result =
        reader->done < 0 ? errno : pthread_create(&reader->thread, NULL, read_totals, reader);
    return !result || fail(&reader->failure, "%s: cannot start a thread to read it: %s",
                           reader->path, strerror(result));
}

struct reading *reader_finish(struct reader *reader)
{
    pthread_join(reader->thread, NULL);
    close(reader->done);
    return reader->reading;
}

void reading_free(struct reading *reading)
{
    if (reading)
        zone_release(&reading->zone);
    free(reading);
}
