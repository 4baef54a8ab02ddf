// Start-up: the version check, the arguments, and what runs when.
#include "arctally-version.h"
#include "arguments.h"
#include "plugin/emit/bootstrap.h"
#include "plugin/emit/build_options.h"
#include "plugin/emit/hooks.h"
#include "plugin/emit/records.h"
#include "plugin/emit/verifier.h"
#include "plugin/harnesses/headers.h"
#include "plugin/harnesses/stand_ins.h"
#include "plugin/select/asm_names.h"
#include "plugin/select/filter.h"
#include "plugin/select/link.h"
#include "plugin/select/plain_code.h"
#include "plugin/select/select.h"
#include "plugin/select/source_mode.h"

namespace
{

Plan plan;
Unit unit;
Arguments arguments;

plugin_info about = {
    ARCTALLY_VERSION,
    "Counts every call. -fplugin-arg-arctally-runtime=FILE names the runtime to load; "
    "-fplugin-arg-arctally-dormant loads it only on request; "
    "-fplugin-arg-arctally-filter=FILE chooses the functions; "
    "-fplugin-arg-arctally-hosted instruments -ffreestanding code too; "
    "-fplugin-arg-arctally-executable gives faster code that can go only into a dynamic "
    "executable; "
    "-fplugin-arg-arctally-mode=source counts calls before inlining; "
    "-fplugin-arg-arctally-mode=blocks counts instructions and lines too. See arctally(7).",
};

// With -flto the hooks go in at link time. This reaches the assembler then, and warns unless the
// plugin was given to that step too.
const char link_time_check[] =
    ".ifndef .Larctally_loaded\n"
    ".warning \"arctally: not instrumented, because -flto needs the plugin on the link line too; "
    "link with $(arctally flags)\"\n"
    ".set .Larctally_loaded, 1\n"
    ".endif";

bool is_compatible(const plugin_gcc_version &running)
{
    // plugin_default_version_check also compares configure's arguments, which packagers rewrite.
    if (strcmp(running.basever, gcc_version.basever) == 0 &&
        strcmp(running.datestamp, gcc_version.datestamp) == 0)
        return true;
    error("arctally was built for GCC %s (%s), but this is GCC %s (%s); rebuild it with "
          "%<./configure CC=... CXX=...%> naming this compiler",
          gcc_version.basever, gcc_version.datestamp, running.basever, running.datestamp);
    return false;
}

void start_unit(void *, void *)
{
    choose_whether_plain(arguments.is_hosted);
    unit.link = arguments.is_for_executable && !flag_shlib ? Link::DYNAMIC_EXECUTABLE
                                                           : link_of_this_command();
    if (asm_out_file && !flag_wpa && !is_unit_plain())
        fputs("\t.set .Larctally_loaded, 1\n", asm_out_file);
    if (unit.counts_blocks && !is_unit_plain())
        follow_harness_headers(beside_plugin("../include"));
}

void start_ipa_passes(void *, void *)
{
    if (in_lto_p)
        return;
    connect_stand_ins();
    if (is_unit_plain()) {
        mark_functions_plain();
        return;
    }
    mark_functions_named_in_asm();
    if (flag_generate_lto)
        add_toplevel_asm(link_time_check);
    mark_filtered_functions();
    if (unit.counts_blocks && flag_generate_lto)
        mark_functions_for_blocks();
    if (arguments.mode == Mode::SOURCE)
        keep_source_calls();
}

void start_function_passes(void *, void *)
{
    static bool surveyed = false;
    if (!surveyed)
        survey_call_graph();
    surveyed = true;
}

void finish_unit(void *, void *)
{
    if (!unit.uses_bootstrap || seen_error())
        return;
    // The word for the delta comes with that stub.
    unit.uses_entry_stub |= unit.has_local_delta();
    fputs(shared_hook_code(unit).c_str(), asm_out_file);
    fputs(counter_definitions(unit).c_str(), asm_out_file);
    fputs(function_records(unit).c_str(), asm_out_file);
    fputs(build_options(arguments.mode).c_str(), asm_out_file);
    fputs(bootstrap(unit).c_str(), asm_out_file);
}

void add_pass(const char *plugin, opt_pass *pass, pass_positioning_ops side, const char *neighbour)
{
    register_pass_info position = {pass, neighbour, 1, side};
    register_callback(plugin, PLUGIN_PASS_MANAGER_SETUP, nullptr, &position);
}

} // namespace

extern "C" __attribute__((visibility("default"))) int
arctally_plugin_init(plugin_name_args *plugin, plugin_gcc_version *version)
{
    if (!is_compatible(*version) || !read_arguments(*plugin, arguments))
        return 1;
    unit.runtime_path = arguments.runtime_path;
    unit.is_dormant = arguments.is_dormant;
    unit.counts_blocks = arguments.mode == Mode::BLOCKS;
    set_filter(arguments.rules);

    const char *name = plugin->base_name;
    if (arguments.mode == Mode::SOURCE)
        start_source_mode(name);
    keep_source_calls_at_link_time(name);
    register_callback(name, PLUGIN_INFO, nullptr, &about);
    register_callback(name, PLUGIN_START_UNIT, start_unit, nullptr);
    register_callback(name, PLUGIN_ALL_IPA_PASSES_START, start_ipa_passes, nullptr);
    register_callback(name, PLUGIN_ALL_PASSES_START, start_function_passes, nullptr);
    register_callback(name, PLUGIN_FINISH_UNIT, finish_unit, nullptr);
    add_pass(name, make_select_pass(plan, unit), PASS_POS_INSERT_AFTER, "optimized");
    add_pass(name, make_liveness_pass(), PASS_POS_INSERT_BEFORE, "*free_cfg");
    // Branch ranges are worked out in "shorten", and must allow for the hooks.
    add_pass(name, make_hooks_pass(plan, unit), PASS_POS_INSERT_BEFORE, "shorten");
    add_pass(name, make_listing_pass(unit, false), PASS_POS_INSERT_BEFORE, "final");
    add_pass(name, make_listing_pass(unit, true), PASS_POS_INSERT_AFTER, "final");
    return 0;
}
