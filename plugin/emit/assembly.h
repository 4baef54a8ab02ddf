// Building assembly text.
#ifndef ARCTALLY_PLUGIN_EMIT_ASSEMBLY_H
#define ARCTALLY_PLUGIN_EMIT_ASSEMBLY_H

#include "plugin/gcc.h"

using Values = std::map<std::string, std::string>;

// Replaces each {name} in `text`: from `values`, or else with the constant or field offset of that
// name in lib/layout/abi.h.
std::string expand(const std::string &text, const Values &values = {});

// `text` as an assembler string.
std::string string_literal(const std::string &text);

// Wraps text that runs while the stack pointer is `bytes` lower, for the sake of unwinders.
std::string with_stack_lowered(int bytes, const std::string &text);

// Wraps text for the very end of the function, or of its hot part, that runs before the prologue,
// or once that has set the frame pointer. It has the unwind rules of the entry; or if we can't
// write rules, it stands apart and has none.
std::string with_frame_of_entry(const std::string &text, bool has_frame_pointer);

// Defines __arctally_`name`. Each object that calls it has a copy, and the linker takes the first.
std::string weak_function(const std::string &name, const std::string &code);

// Lays out one structure of lib/layout/abi.h as data directives. Fields not set are zero.
class RecordWriter
{
public:
    explicit RecordWriter(size_t size) : size_(size) {}
    void set(size_t offset, size_t size, const std::string &expression);
    std::string text() const;

private:
    size_t size_;
    std::map<size_t, std::pair<size_t, std::string>> fields_;
};

#define FIELD(type, member) offsetof(type, member), sizeof(type::member)

#endif
