#include "plain_code.h"

#include "plugin/arch.h"
#include "plugin/build_note.h"

namespace
{

const char plain_mark[] = "arctally plain";

bool is_plain = false;

bool holds_glibc_headers(const std::string &folder)
{
    return access((folder + "/gnu/libc-version.h").c_str(), F_OK) == 0;
}

// The wrappers for musl, klibc and diet libc all put their own headers in place of the system's.
const char *why_not_on_glibc()
{
    bool is_freestanding = false;
    bool has_own_headers = false;
    bool has_glibc_headers = false;

    for (unsigned i = 0; i < save_decoded_options_count; i++) {
        const cl_decoded_option &option = save_decoded_options[i];
        size_t name = option.opt_index;
        if (name == OPT_ffreestanding || name == OPT_fhosted)
            is_freestanding = (name == OPT_ffreestanding) == (option.value != 0);
        else if (name == OPT_nostdinc)
            has_own_headers = !lang_GNU_Fortran();
        else if (name == OPT_I || name == OPT_isystem || name == OPT_idirafter)
            has_glibc_headers |= holds_glibc_headers(option.arg);
    }
    if (is_freestanding)
        return "it is freestanding (if it runs on glibc, add -fplugin-arg-arctally-hosted)";
    if (!OPTION_GLIBC || (has_own_headers && !has_glibc_headers))
        return "its C library is not glibc (if it is, add -fplugin-arg-arctally-hosted)";
    return nullptr;
}

} // namespace

void choose_whether_plain(bool is_hosted)
{
    const char *reason = arch::unsupported_options();
    if (!reason && !is_hosted && !in_lto_p)
        reason = why_not_on_glibc();
    is_plain = reason != nullptr;

    if (!is_plain && !in_lto_p)
        leave_note(BUILD_NOTE_INSTRUMENTED);
    if (is_plain &&
        !leave_note(
            (BUILD_NOTE_PLAIN "some code is not instrumented: " + std::string(reason)).c_str()))
        inform(UNKNOWN_LOCATION, "arctally does not instrument this file: %s", reason);
}

bool is_unit_plain()
{
    return is_plain;
}

void mark_functions_plain()
{
    cgraph_node *node = nullptr;
    FOR_EACH_DEFINED_FUNCTION (node)
        add_attribute(node->decl, plain_mark);
}

bool is_marked_plain(tree decl)
{
    return has_attribute(decl, plain_mark);
}
