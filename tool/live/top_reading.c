#include "top_reading.h"

#include "lib/base/hash.h"
#include "lib/store/run_state.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct function_identity identity_of(const struct model *model, size_t index)
{
    uint64_t place = graph_function(&model->profile->graph, index)->place;
    const struct tally_module *module = tally_module(&model->profile->tally, place_module(place));
    struct function_identity identity = {.address = place_address(place)};

    if (module)
        identity.module = module->id;
    if (!identity.address)
        identity.name_hash = hash_string(model->functions[index].name);
    return identity;
}

static uint32_t add_string(struct table *strings, const char *text)
{
    return strings_add(strings, text, strlen(text));
}

/* Writes the summary, the functions and the strings. */
static void write_reading(FILE *out, const char *path, bool had_ended)
{
    struct reading_summary summary = {.taken_ns = clock_ns(CLOCK_MONOTONIC),
                                      .time_of_day = time(NULL)};
    struct profile *profile = profile_open(path, ALLOW_EMPTY);
    struct tally *tally = &profile->tally;
    /* Asking takes a lock for a moment, for which a new run would join the last. So it is not
       asked again and again. */
    summary.has_ended = !tally->live_arenas && (had_ended || !run_is_live(tally->directory));
    if (profile_is_empty(profile) && summary.has_ended)
        die("%s: %s", path, empty_profile_advice);

    const struct model *model =
        model_build_scoped(profile, (struct model_scope){.omits_arcs = true});
    struct table functions = LIST(&tally->zone, struct function_totals);
    struct table strings = LIST(&tally->zone, char);
    for (size_t i = OUTSIDE + 1; i < model->function_count; i++) {
        const struct function *function = &model->functions[i];
        if (!was_seen(&function->figures))
            continue;
        struct function_totals totals = {identity_of(model, i),
                                         add_string(&strings, function->name),
                                         add_string(&strings, function->module), function->figures};
        table_append(&functions, &totals, 1);
    }
    if (profile->warnings.count)
        summary.warning = add_string(&strings, *(const char **)profile->warnings.records);
    if (tally->zone.exhausted)
        checked(NULL);

    summary.cost_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    summary.live_arenas = tally->live_arenas;
    summary.paused_arenas = tally->paused_arenas;
    summary.epoch = tally->epoch;
    summary.cpu = model->cpu;
    summary.calls = model->calls;
    summary.warning_count = profile->warnings.count;
    summary.function_count = functions.count;
    summary.strings_size = strings.count;
    fwrite(&summary, sizeof summary, 1, out);
    if (functions.count)
        fwrite(functions.records, functions.record_size, functions.count, out);
    if (strings.count)
        fwrite(strings.records, 1, strings.count, out);
}

struct reader reader_start(const char *path, bool had_ended)
{
    int answer[2];
    int errors[2];

    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to wait for */
    fflush(NULL);
    pid_t child = pipe(answer) == 0 && pipe(errors) == 0 ? fork() : -1;
    if (child < 0)
        die("%s: cannot start a process to read it: %s", path, strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(answer[0]);
        dup2(errors[1], STDERR_FILENO);
        FILE *out = checked(fdopen(answer[1], "w"));
        write_reading(out, path, had_ended);
        _exit(fclose(out) == 0 ? 0 : STATUS_FAILURE);
    }
    close(answer[1]);
    close(errors[1]);
    return (struct reader){child, answer[0], errors[0]};
}

/* Returns false if the child stopped short. */
static bool receive(FILE *in, struct reading *reading)
{
    struct reading_summary *summary = &reading->summary;
    struct function_totals totals;

    if (fread(summary, sizeof *summary, 1, in) != 1)
        return false;
    reading->functions = KEYED_TABLE(&reading->zone, struct function_totals, name);
    table_reserve(&reading->functions, summary->function_count);
    for (size_t i = 0; i < summary->function_count; i++) {
        if (fread(&totals, sizeof totals, 1, in) != 1)
            return false;
        *(struct function_totals *)checked(table_intern(&reading->functions, &totals)) = totals;
    }
    reading->strings = checked(zone_take(&reading->zone, summary->strings_size + 1UL, 1));
    return fread(reading->strings, 1, summary->strings_size, in) == summary->strings_size;
}

struct reading *reader_finish(struct reader reader, char error[READER_ERROR_SIZE])
{
    struct reading *reading = allocate(1, sizeof *reading);
    FILE *in = checked(fdopen(reader.answer, "r"));
    int status = 0;

    bool is_whole = receive(in, reading);
    fclose(in);
    waitpid(reader.child, &status, 0);
    ssize_t length = read(reader.errors, error, READER_ERROR_SIZE - 1);
    close(reader.errors);
    if (is_whole)
        return reading;
    reading_free(reading);
    if (length > 0)
        error[length] = '\0';
    else
        snprintf(error, READER_ERROR_SIZE, "arctally: the process that read the profile died: %s\n",
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it could not answer");
    return NULL;
}

void reader_cancel(struct reader reader)
{
    kill(reader.child, SIGKILL);
    waitpid(reader.child, NULL, 0);
    close(reader.answer);
    close(reader.errors);
}

void reading_free(struct reading *reading)
{
    if (reading)
        zone_release(&reading->zone);
    free(reading);
}
