#include "link.h"

#include "asm_names.h"

namespace
{

bool points_at_record(tree type)
{
    return POINTER_TYPE_P(type) && RECORD_OR_UNION_TYPE_P(TREE_TYPE(type));
}

// Start-up code has no object of the program's to pass. It may pass the stack as one, but then
// alone, beside the loader's exit function, or to a function that does not return.
bool works_on_an_object(tree decl)
{
    tree parameters = DECL_ARGUMENTS(DECL_ORIGIN(decl));
    bool has_object = false;

    if (TREE_CODE(TREE_TYPE(decl)) == METHOD_TYPE)
        return true;
    for (tree parameter = parameters; parameter; parameter = DECL_CHAIN(parameter)) {
        if (FUNCTION_POINTER_TYPE_P(TREE_TYPE(parameter)))
            return false;
        has_object |= points_at_record(TREE_TYPE(parameter));
    }
    return has_object && DECL_CHAIN(parameters) && !TREE_THIS_VOLATILE(decl);
}

// What the driver hands straight to the linker shows only in its command line.
bool may_ask_linker_for_library()
{
    std::ifstream words("/proc/" + std::to_string(getppid()) + "/cmdline");
    bool is_readable = false;

    for (std::string word; std::getline(words, word, '\0'); is_readable = true)
        if (word[0] == '@' || word.find(",@") != std::string::npos ||
            word.find("-shared") != std::string::npos ||
            word.find("-Bshareable") != std::string::npos)
            return true;
    return !is_readable;
}

} // namespace

Link link_of_this_command()
{
    const char *variable = getenv("COLLECT_GCC_OPTIONS");
    std::string options = variable ? variable : "";
    auto has = [&](const std::string &option) {
        return options.find("'" + option + "'") != std::string::npos;
    };

    for (const char *option : {"-c", "-S", "-E", "-r", "-static", "-static-pie", "-nostdlib",
                               "-nostartfiles", "-nodefaultlibs", "-nolibc"})
        if (has(option))
            return Link::UNKNOWN;
    // The second compilation of -fcompare-debug is told nothing of the link.
    if (!variable || in_lto_p || flag_compare_debug || flag_compare_debug_opt)
        return Link::UNKNOWN;
    return has("-shared") || flag_shlib || may_ask_linker_for_library() ? Link::DYNAMIC
                                                                        : Link::DYNAMIC_EXECUTABLE;
}

bool may_run_first(tree decl)
{
    return is_named_in_asm(decl) || DECL_STATIC_CONSTRUCTOR(decl) ||
           (TREE_PUBLIC(decl) && !works_on_an_object(decl));
}
