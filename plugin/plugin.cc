// Start-up: the version check, the arguments, and what runs when.
#include "arch.h"
#include "arctally-abi.h"
#include "arctally-version.h"
#include "bootstrap.h"
#include "hooks.h"
#include "records.h"
#include "select.h"

#include <dlfcn.h>

namespace
{

Plan plan;
Unit unit;

plugin_info about = {
    ARCTALLY_VERSION,
    "Counts every call. -fplugin-arg-arctally-runtime=FILE names the runtime to load; "
    "-fplugin-arg-arctally-dormant loads it only on request.",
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

std::string runtime_beside_plugin()
{
    Dl_info self;
    std::string path = dladdr(&about, &self) ? self.dli_fname : "";
    return path.substr(0, path.rfind('/') + 1) + ARCTALLY_RUNTIME_NAME;
}

bool read_arguments(const plugin_name_args &plugin)
{
    unit.runtime_path = runtime_beside_plugin();
    for (int i = 0; i < plugin.argc; i++) {
        const plugin_argument &argument = plugin.argv[i];
        if (strcmp(argument.key, "dormant") == 0 && !argument.value) {
            unit.is_dormant = true;
            continue;
        }
        if (strcmp(argument.key, "runtime") != 0) {
            error("unknown option %<-fplugin-arg-%s-%s%>; arctally takes only "
                  "%<runtime=FILE%> and %<dormant%>",
                  plugin.base_name, argument.key);
            return false;
        }
        if (!argument.value || !argument.value[0]) {
            error("%<-fplugin-arg-%s-runtime%> needs a file, as in %<=/usr/lib/%s%>",
                  plugin.base_name, ARCTALLY_RUNTIME_NAME);
            return false;
        }
        unit.runtime_path = argument.value;
    }
    return true;
}

void start_unit(void *, void *)
{
    if (const char *reason = arch::unsupported_options())
        inform(UNKNOWN_LOCATION, "arctally does not instrument this file: %s", reason);
    if (asm_out_file && !flag_wpa)
        fputs("\t.set .Larctally_loaded, 1\n", asm_out_file);
}

void start_ipa_passes(void *, void *)
{
    if (flag_generate_lto && !in_lto_p)
        add_toplevel_asm(link_time_check);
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
    fputs(shared_hook_code(unit).c_str(), asm_out_file);
    fputs(counter_definitions(unit).c_str(), asm_out_file);
    fputs(function_records(unit).c_str(), asm_out_file);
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
    if (!is_compatible(*version) || !read_arguments(*plugin))
        return 1;

    const char *name = plugin->base_name;
    register_callback(name, PLUGIN_INFO, nullptr, &about);
    register_callback(name, PLUGIN_START_UNIT, start_unit, nullptr);
    register_callback(name, PLUGIN_ALL_IPA_PASSES_START, start_ipa_passes, nullptr);
    register_callback(name, PLUGIN_ALL_PASSES_START, start_function_passes, nullptr);
    register_callback(name, PLUGIN_FINISH_UNIT, finish_unit, nullptr);
    add_pass(name, make_select_pass(plan, unit), PASS_POS_INSERT_AFTER, "optimized");
    // Branch ranges are worked out in "shorten", and must allow for the hooks.
    add_pass(name, make_hooks_pass(plan, unit), PASS_POS_INSERT_BEFORE, "shorten");
    return 0;
}
