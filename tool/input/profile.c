#include "profile.h"

#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/word_list.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void profile_clear(struct profile *profile)
{
    const struct profile_request *request = &profile->request;
    struct tally *tally = &profile->tally;

    tally_release(tally);
    tally_init(tally);
    tally->thread_limit = keeps_label(profile, LABEL_THREAD) ? SIZE_MAX : 0;
    tally->keeps_counts_by_thread = keeps_label(profile, ALL_LABELS);
    tally->keeps_times = request->keeps_times || (request->needs & NEEDS_TIMES);
    tally->stays_unbalanced = request->stays_unbalanced;
    tally->wants = request->selection ? is_selected_thread : NULL;
    tally->wants_data = request->selection;
    profile->warnings = LIST(&tally->zone, const char *);
    profile->timeline.snapshots = LIST(&tally->zone, struct snapshot);
    profile->whole_times = LIST(&tally->zone, struct share);
    profile->stated_totals = KEYED_TABLE(&tally->zone, struct stated_total, self_ns);
}

struct profile *profile_new(const char *path, struct profile_request request)
{
    struct profile *profile = allocate(1, sizeof *profile);

    profile->path = path;
    profile->request = request;
    profile->labels = request.labels | request.needed_labels;
    profile->has_stacks = true;
    profile->sources = request.sources ? request.sources : source_cache_new();
    profile_clear(profile);
    return profile;
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    close_file(profile->tally.directory);
    tally_release(&profile->tally);
    if (!profile->request.sources)
        source_cache_free(profile->sources);
    free(profile);
}

void keep_whole_times(struct profile *profile)
{
    const struct table *frames = &profile->tally.frames;

    if (profile->whole_times.count)
        return;
    EACH (const struct total_frame, frame, frames) {
        bool is_time = frame->use == FRAME_OF_CPU && frame->place != PLACE_UNSAMPLED;
        add_record(&profile->whole_times,
                   &(struct share){table_index(frames, frame), ROW_FRAME,
                                   is_time ? frame->nanoseconds : 0, frame->samples});
    }
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    struct failure text;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text.message, sizeof text.message, format, arguments);
    va_end(arguments);
    if (!has_word(&profile->warnings, text.message))
        add_word(&profile->warnings, copy_in(profile_zone(profile), text.message));
}

void print_warnings(const struct profile *profile)
{
    EACH (const char *const, warning, &profile->warnings)
        print_message("warning: %s", *warning);
}

void print_named_warnings(const struct profile *profile)
{
    EACH (const char *const, warning, &profile->warnings)
        print_message("warning: %s: %s", profile->path, *warning);
}
