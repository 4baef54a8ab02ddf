#include "assembly.h"

#include "lib/layout/abi.h"

namespace
{

Values make_abi_values()
{
    auto bucket_field = [](size_t offset) { return std::to_string(sizeof(graph_table) + offset); };
    Values values = {
        {"moncontrol", std::to_string(offsetof(arctally_services, moncontrol))},
        {"table_mask", std::to_string(offsetof(graph_table, mask))},
        {"bucket_target", bucket_field(offsetof(graph_chain, target))},
        {"bucket_site", bucket_field(offsetof(graph_chain, site))},
        {"bucket_count", bucket_field(offsetof(graph_chain, count))},
        {"hash_shift", std::to_string(ARCTALLY_HASH_SHIFT)},
        {"calls_before_caching", std::to_string(ARCTALLY_CALLS_BEFORE_CACHING)},
        {"salt_factor", std::to_string(ARCTALLY_SALT_FACTOR)},
        {"hash_scale", std::to_string(1 << ARCTALLY_HASH_SHIFT)},
        {"base_bias", std::to_string(ARCTALLY_BASE_BIAS)},
        {"early_site", std::to_string(offsetof(arctally_early_arc, site))},
        {"early_target", std::to_string(offsetof(arctally_early_arc, target))},
        {"early_count", std::to_string(offsetof(arctally_early_arc, count))},
        {"early_size", std::to_string(sizeof(arctally_early_arc))},
        {"early_bytes", std::to_string(sizeof(arctally_early_arc) * ARCTALLY_EARLY_ARCS)},
        {"entries_before_sleep", std::to_string(ARCTALLY_ENTRIES_BEFORE_SLEEP)},
        {"attach", ARCTALLY_ATTACH_NAME},
        {"key_of_attach", std::to_string(ARCTALLY_KEY_OF_ATTACH)},
        {"ajar", std::to_string(ARCTALLY_DOOR_AJAR)},
        {"lease", std::to_string(ARCTALLY_LEASE)},
        {"lease_shift", std::to_string(ARCTALLY_LEASE_SHIFT)},
    };
    // Each of the descriptor's fields is there by its address, and as "at_" by its offset.
    auto add_field = [&](const std::string &name, size_t offset) {
        values[name] = "__arctally_descriptor+" + std::to_string(offset);
        values["at_" + name] = std::to_string(offset);
    };
#define ADD(field) add_field(#field, offsetof(arctally_module, field))
    ADD(counter_slot), ADD(table_slot), ADD(enter), ADD(indirect), ADD(system_call), ADD(detach);
    ADD(runtime_data), ADD(local_slot), ADD(early_arcs), ADD(early_arcs_lost), ADD(self);
    ADD(has_thread_pointer), ADD(early_word), ADD(scratch_counters), ADD(zero_words);
#undef ADD
#define ADD(field) values["door_" #field] = std::to_string(offsetof(arctally_door, field))
    ADD(self), ADD(state), ADD(admits_all), ADD(has_lapsed), ADD(clock), ADD(lease_end), ADD(knock);
    ADD(admitted), ADD(summons), ADD(code_size), ADD(size), ADD(memory), ADD(board);
#undef ADD
    return values;
}

} // namespace

std::string expand(const std::string &text, const Values &values)
{
    static const Values abi_values = make_abi_values();
    std::string result;
    size_t done = 0;

    for (size_t open = 0; (open = text.find('{', done)) != std::string::npos;) {
        size_t close = text.find('}', open);
        std::string name = text.substr(open + 1, close - open - 1);
        auto value = values.find(name);
        if (value == values.end()) {
            value = abi_values.find(name);
            gcc_assert(value != abi_values.end());
        }
        result.append(text, done, open - done).append(value->second);
        done = close + 1;
    }
    return result.append(text, done, std::string::npos);
}

std::string string_literal(const std::string &text)
{
    std::string result = "\"";
    for (unsigned char byte : text) {
        if (ISPRINT(byte) && byte != '"' && byte != '\\') {
            result += static_cast<char>(byte);
        } else {
            char escape[8];
            snprintf(escape, sizeof escape, "\\%03o", byte);
            result += escape;
        }
    }
    return result + '"';
}

std::string with_stack_lowered(int bytes, const std::string &text)
{
    if (frame_pointer_needed || !dwarf2out_do_cfi_asm())
        return text;
    return "\t.cfi_remember_state\n\t.cfi_adjust_cfa_offset " + std::to_string(bytes) + "\n" +
           text + "\t.cfi_restore_state\n";
}

// A state that was remembered at the entry would be shorter, but SFrame can't nest it with GCC's.
std::string with_frame_of_entry(const std::string &text, bool has_frame_pointer)
{
    rtx_insn *insn = get_insns();

    while (insn && !(INSN_P(insn) && RTX_FRAME_RELATED_P(insn)))
        insn = NEXT_INSN(insn);
    if (!insn)
        return text;
    if (!dwarf2out_do_cfi_asm() || crtl->calls_eh_return)
        return "\t.subsection 1\n" + text + "\t.previous\n";

    int offset = INCOMING_FRAME_SP_OFFSET + (has_frame_pointer ? UNITS_PER_WORD : 0);
    std::string base = std::to_string(
        DWARF_FRAME_REGNUM(has_frame_pointer ? HARD_FRAME_POINTER_REGNUM : STACK_POINTER_REGNUM));
    bool keeps_base = !frame_pointer_needed && !crtl->drap_reg;
    std::string rules = (keeps_base ? "\t.cfi_def_cfa_offset " : "\t.cfi_def_cfa " + base + ", ") +
                        std::to_string(offset) + "\n";
    for (unsigned number = 0; number < FIRST_PSEUDO_REGISTER; number++)
        if (!crtl->abi->clobbers_full_reg_p(number) &&
            ((df_regs_ever_live_p(number) && !fixed_regs[number]) ||
             (number == HARD_FRAME_POINTER_REGNUM && frame_pointer_needed)))
            rules += "\t.cfi_restore " + std::to_string(DWARF_FRAME_REGNUM(number)) + "\n";
    if (has_frame_pointer)
        rules += "\t.cfi_offset " + base + ", -" + std::to_string(offset) + "\n";
    return rules + text;
}

void RecordWriter::set(size_t offset, size_t size, const std::string &expression)
{
    fields_[offset] = {size, expression};
}

std::string RecordWriter::text() const
{
    static const std::map<size_t, std::string> directives = {
        {1, "\t.byte "}, {2, "\t.2byte "}, {4, "\t.long "}, {8, "\t.quad "}};
    std::string result;
    size_t written = 0;
    auto pad_to = [&](size_t offset) {
        if (offset > written)
            result += "\t.zero " + std::to_string(offset - written) + "\n";
    };

    for (const auto &field : fields_) {
        pad_to(field.first);
        result += directives.at(field.second.first) + field.second.second + "\n";
        written = field.first + field.second.first;
    }
    pad_to(size_);
    return result;
}

std::string weak_function(const std::string &name, const std::string &code)
{
    return expand(R"(	.pushsection .text.unlikely.arctally.{name},"ax",%progbits
	.weak {symbol}
	.hidden {symbol}
	.type {symbol}, %function
	.balign 4
{symbol}:
	.cfi_startproc
{code}	.cfi_endproc
	.size {symbol}, .-{symbol}
	.popsection
)",
                  {{"name", name}, {"symbol", ARCTALLY_OWN_PREFIX + name}, {"code", code}});
}
