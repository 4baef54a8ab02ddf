#include "assembly.h"

#include "lib/layout/abi.h"

namespace
{

Values make_abi_values()
{
    auto module_field = [](size_t offset) { return "__arctally_module+" + std::to_string(offset); };
    auto bucket_field = [](size_t offset) { return std::to_string(sizeof(graph_table) + offset); };
    return {
        {"counter_slot", module_field(offsetof(arctally_module, counter_slot))},
        {"table_slot", module_field(offsetof(arctally_module, table_slot))},
        {"enter", module_field(offsetof(arctally_module, enter))},
        {"indirect", module_field(offsetof(arctally_module, indirect))},
        {"detach", module_field(offsetof(arctally_module, detach))},
        {"runtime_data", module_field(offsetof(arctally_module, runtime_data))},
        {"moncontrol", std::to_string(offsetof(arctally_services, moncontrol))},
        {"early_arcs_lost", module_field(offsetof(arctally_module, early_arcs_lost))},
        {"table_mask", std::to_string(offsetof(graph_table, mask))},
        {"bucket_target", bucket_field(offsetof(graph_chain, target))},
        {"bucket_site", bucket_field(offsetof(graph_chain, site))},
        {"bucket_count", bucket_field(offsetof(graph_chain, count))},
        {"hash_shift", std::to_string(ARCTALLY_HASH_SHIFT)},
        {"base_bias", std::to_string(ARCTALLY_BASE_BIAS)},
        {"early_site", std::to_string(offsetof(arctally_early_arc, site))},
        {"early_target", std::to_string(offsetof(arctally_early_arc, target))},
        {"early_count", std::to_string(offsetof(arctally_early_arc, count))},
        {"early_size", std::to_string(sizeof(arctally_early_arc))},
        {"early_bytes", std::to_string(sizeof(arctally_early_arc) * ARCTALLY_EARLY_ARCS)},
        {"entries_before_sleep", std::to_string(ARCTALLY_ENTRIES_BEFORE_SLEEP)},
        {"attach", ARCTALLY_ATTACH_NAME},
    };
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
