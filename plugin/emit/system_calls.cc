#include "system_calls.h"

#include "insertion.h"
#include "plugin/arch.h"

namespace
{

size_t find_word(const std::string &text, const std::string &word)
{
    size_t at = 0;
    while ((at = text.find(word, at)) != std::string::npos &&
           ((at > 0 && ISIDNUM(text[at - 1])) || ISIDNUM(text[at + word.size()])))
        at++;
    return at;
}

// A statement that sets the call's number itself would show the hook a stale one.
bool makes_prepared_call(const std::string &text)
{
    size_t call = find_word(text, arch::system_call_mnemonic());
    return call != std::string::npos && text.find(arch::system_call_number_stem()) > call;
}

} // namespace

bool hook_system_calls(int first_added)
{
    bool found = false;

    for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
        if (NONDEBUG_INSN_P(insn) && INSN_UID(insn) < first_added &&
            makes_prepared_call(asm_text_of(insn))) {
            insert_before(insn, assembly(arch::system_call_hook()));
            found = true;
        }
    return found;
}
