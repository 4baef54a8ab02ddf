#include "requests.h"

#include "dump.h"
#include "lib/layout/counts.h"
#include "orders.h"
#include "reading.h"
#include "runtime/core/gate.h"
#include "runtime/core/process.h"
#include "runtime/core/process_state.h"
#include "runtime/core/profile_directory.h"
#include "runtime/core/settings.h"
#include "runtime/count/known_modules.h"
#include "runtime/count/modules.h"

#include <string.h>

int outcome(int error)
{
    if (error)
        errno = -error;
    return error ? ARCTALLY_FAILED : ARCTALLY_OK;
}

bool is_started(void)
{
    return process.number && !summons.is_dismissed && process_state() != SWITCH_STOPPED;
}

static int turn(enum switch_state state)
{
    return process_state() == state ? ARCTALLY_ALREADY
                                    : outcome(process_obey((struct order){.state = state}));
}

static bool has_instrumented(const struct description *description, const char *symbol)
{
    for (size_t i = 0; i < description->function_count; i++)
        if (is_instrumented(&description->functions[i]) &&
            strcmp(description->strings + description->functions[i].name, symbol) == 0)
            return true;
    return false;
}

static int query(const char *symbol, uint64_t *calls)
{
    const struct known_module *module = known_modules();
    while (module && !has_instrumented(&module->description, symbol))
        module = module->next;
    if (!module)
        return ARCTALLY_NOT_FOUND;

    int directory = open_profile_directory();
    struct reading *reading = reading_open(directory, READ_PROCESS);
    close_file(directory);
    if (!reading)
        return outcome(-ENOMEM);
    EACH (const struct call, call, &reading->graph.calls)
        if (strcmp(graph_function(&reading->graph, call->callee)->symbol, symbol) == 0)
            *calls += call->count;
    reading_close(reading);
    return ARCTALLY_OK;
}

int serve_status(struct arctally_status *status)
{
    status->state = !process.number           ? ARCTALLY_STATE_DORMANT
                    : !is_started()           ? ARCTALLY_STATE_STOPPED
                    : is_off(process_state()) ? ARCTALLY_STATE_OFF
                                              : ARCTALLY_STATE_ON;
    status->modules = attached_module_count();
    status->directory = process.has_arena_file ? settings.profile_path : NULL;
    return ARCTALLY_OK;
}

static int dispatch(int request, const char *text, void *result)
{
    if (request == ARCTALLY_RESET_ || request == ARCTALLY_QUERY_)
        __atomic_fetch_or(&arena->flags, ARENA_KEEPS_PROCESSES, __ATOMIC_RELEASE);
    switch (request) {
    case ARCTALLY_ON_:
        return turn(SWITCH_ON);
    case ARCTALLY_OFF_:
        return turn(SWITCH_OFF);
    case ARCTALLY_RESET_:
        return outcome(process_obey((struct order){.resets = true}));
    case ARCTALLY_DUMP_:
        return outcome(dump_classic_files(DUMP_ON_REQUEST));
    case ARCTALLY_SNAPSHOT_:
        return text && text[0] ? outcome(dump_snapshot(text)) : ARCTALLY_INVALID;
    case ARCTALLY_QUERY_:
        return text && text[0] && result ? query(text, result) : ARCTALLY_INVALID;
    default: /* from a newer header */
        return ARCTALLY_UNAVAILABLE;
    }
}

int serve_while_started(int request, const char *text, void *result)
{
    uint64_t mask = block_signals();
    int answer = ARCTALLY_NOT_STARTED;
    if (gate_enter()) {
        answer = is_started() ? dispatch(request, text, result) : answer;
        gate_leave();
    }
    restore_signals(mask);
    return answer;
}

void pause_or_resume(int mode)
{
    int saved = errno;
    serve_while_started(mode ? ARCTALLY_ON_ : ARCTALLY_OFF_, NULL, NULL);
    errno = saved;
}
