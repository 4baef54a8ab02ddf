/* Each byte gets a rank, which says how late it is left out. A binary search then finds the lowest
   rank up to which bytes have to go. */
#include "elision.h"

#include "brackets.h"
#include "lib/base/text.h"
#include "tool/util/compare.h"
#include "tool/util/escape.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The ranks of the parts that tell least. */
enum { UNRANKED, ABI_TAG, HIDDEN_SCOPE, DEFAULT_ARGUMENT, RETURN_TYPE };
/* A kept word reaches at most this many bytes to either side of its offset. */
enum { KEPT_REACH = 24, KEPT_IN_OWN_NAME = 3, DOTS = 3 };

struct ranking {
    const char *name;
    size_t length;
    size_t *spans, *ranks;
    size_t highest;
    size_t silent; /* what has a rank up to this goes without leaving "..." behind */
    size_t bare;   /* from this rank on, only the function's own name and its role are left */
};

/* The text between a pair of angle brackets or parentheses. */
struct list {
    size_t depth, start, end;
};

static void rank_range(struct ranking *ranking, size_t start, size_t end, size_t rank)
{
    for (size_t at = start; at < end; at++)
        if (!ranking->ranks[at])
            ranking->ranks[at] = rank;
}

static size_t default_argument_length(const struct ranking *ranking, size_t start)
{
    const char *name = ranking->name;
    size_t length = default_template_length(name + start), open = start + length - 1;

    if (!length || !ranking->spans[open])
        return 0;
    size_t end = open + ranking->spans[open] + 1;
    return name[end] == ',' || has_prefix(name + end, " >") ? end + (name[end] == ' ') - start : 0;
}

static void rank_noise(struct ranking *ranking)
{
    static const char string[] =
        "basic_string<char, std::char_traits<char>, std::allocator<char> >";
    const char *name = ranking->name;

    for (size_t at = 0; at < ranking->length; at++) {
        const char *text = name + at;
        if (ranking->ranks[at])
            continue;
        if (*text == '[' && has_prefix(text, "[abi:")) {
            rank_range(ranking, at, at + ranking->spans[at] + 1, ABI_TAG);
        } else if (*text == '_' && has_prefix(text, "__cxx11::")) {
            rank_range(ranking, at, at + strlen("__cxx11::"), HIDDEN_SCOPE);
        } else if (*text == '(' && has_prefix(text, "(anonymous namespace)::")) {
            rank_range(ranking, at, at + strlen("(anonymous namespace)::"), DEFAULT_ARGUMENT);
        } else if (*text == 'b' && has_prefix(text, string)) {
            rank_range(ranking, at, at + strlen("basic_"), DEFAULT_ARGUMENT);
            rank_range(ranking, at + strlen("basic_string"), at + strlen(string), DEFAULT_ARGUMENT);
        } else if (*text == ',') {
            rank_range(ranking, at, at + default_argument_length(ranking, at), DEFAULT_ARGUMENT);
        }
    }
}

static bool opens_list(const struct ranking *ranking, size_t at)
{
    return ranking->spans[at] && (ranking->name[at] == '<' || ranking->name[at] == '(');
}

/* The next byte that is not inside a list that opens at this one. */
static size_t step(const struct ranking *ranking, size_t at)
{
    return at + (opens_list(ranking, at) ? ranking->spans[at] : 1);
}

static int compare_lists(const void *left, const void *right)
{
    const struct list *a = left, *b = right;
    return FIRST_ORDER(compare_descending(a->depth, b->depth),
                       compare_descending(a->end - a->start, b->end - b->start),
                       compare_descending(a->start, b->start));
}

/* Counts from 1, from the middle outwards, and comes to the first of `count` things last. */
static size_t turn_from_middle(size_t index, size_t count)
{
    size_t from_end = count - 1 - index;
    return count - (index <= from_end ? 2 * index : 2 * from_end + 1);
}

static bool is_separator(const struct ranking *ranking, size_t at)
{
    return ranking->name[at] == ',' && !ranking->ranks[at];
}

/* A comma goes when the arguments on both sides have gone. */
static void rank_arguments(struct ranking *ranking, const struct list *list)
{
    size_t count = 1, index = 0;

    for (size_t at = list->start; at < list->end; at = step(ranking, at))
        count += is_separator(ranking, at);
    for (size_t at = list->start; at < list->end; at = step(ranking, at)) {
        size_t turn = turn_from_middle(index, count), length = 1;
        if (is_separator(ranking, at)) {
            index++;
            turn = max_of(turn, turn_from_middle(index, count));
            length += ranking->name[at + 1] == ' ';
        }
        rank_range(ranking, at, at + length, ranking->highest + turn);
    }
    ranking->highest += count;
}

static void rank_lists(struct ranking *ranking)
{
    size_t count = 0, depth = 0;

    for (size_t at = 0; at < ranking->length; at++)
        count += opens_list(ranking, at);
    struct list *lists = allocate(count + 1, sizeof *lists);
    size_t *ends = allocate(count + 1, sizeof *ends);

    count = 0;
    for (size_t at = 0; at < ranking->length; at++) {
        if (depth && ends[depth - 1] == at)
            depth--;
        if (opens_list(ranking, at)) {
            ends[depth++] = at + ranking->spans[at];
            lists[count++] = (struct list){depth, at + 1, ends[depth - 1]};
        }
    }
    qsort(lists, count, sizeof *lists, compare_lists);
    for (size_t i = 0; i < count; i++)
        rank_arguments(ranking, &lists[i]);
    free(ends);
    free(lists);
}

/* Returns where the function's own name starts. The "::" before a scope goes with that scope. */
static size_t rank_scopes(struct ranking *ranking, size_t start)
{
    const char *name = ranking->name;
    const char *lambda = NULL;
    size_t own = start;

    for (size_t at = start; name[at]; at += ranking->spans[at] + 1)
        lambda = name[at] == '{' ? name + at : lambda;
    for (size_t at = start; name[at] && !has_prefix(name + at, " [");
         at += ranking->spans[at] + 1) {
        /* The type in a conversion operator's name has scopes too. */
        if (at == own && has_prefix(name + at, "operator ") && (!lambda || lambda < name + at))
            break;
        if (name[at] == ':' && name[at + 1] == ':') {
            rank_range(ranking, start, at, ++ranking->highest);
            start = at++;
            own = at + 1;
        }
    }
    return own;
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

/* The word at `offset`, or the next one, with the commas around it. Its far ends go first. */
static void keep_word(struct ranking *ranking, size_t offset)
{
    const char *name = ranking->name;

    while (ranking->ranks[offset] && ranking->ranks[offset] <= ranking->silent)
        offset++;
    size_t first = excess_over(offset, KEPT_REACH), start = offset, end = offset;
    size_t last = min_of(offset + KEPT_REACH, ranking->length);

    while (start > first && is_in_word(name[start - 1]))
        start--;
    if (start >= first + 2 && has_prefix(name + start - 2, ", "))
        start -= 2;
    while (end < last && !is_in_word(name[end]))
        end++;
    while (end < last && is_in_word(name[end]))
        end++;
    if (end + 2 <= last && has_prefix(name + end, ", "))
        end += 2;
    for (size_t at = start; at < end; at++) {
        size_t distance = at < offset ? offset - at : (at - offset) / 2;
        if (ranking->ranks[at] > ranking->silent)
            ranking->ranks[at] =
                max_of(ranking->ranks[at], ranking->highest + 1 + KEPT_REACH - distance);
    }
}

/* What is left is the own name, its brackets and qualifiers, and a role such as " [coroutine
   body]". A role goes from its front, since it may end in a line number. */
static void rank_own_name(struct ranking *ranking, size_t own, const size_t *kept,
                          size_t kept_count)
{
    const char *name = ranking->name;
    size_t end = own;

    while (name[end] && !opens_list(ranking, end) && !has_prefix(name + end, " ["))
        end += ranking->spans[end] + 1;
    if (end == own)
        end = ranking->length;
    size_t role = end;
    while (name[role] && !has_prefix(name + role, " ["))
        role += ranking->spans[role] + 1;

    ranking->bare = ++ranking->highest;
    rank_range(ranking, 0, own, ranking->bare);
    rank_range(ranking, end, role, ranking->bare);
    for (size_t at = role + 2; at + 1 < ranking->length; at++)
        rank_range(ranking, at, at + 1, ++ranking->highest);
    rank_range(ranking, role, ranking->length, ++ranking->highest);
    for (size_t at = own; at < end; at++)
        rank_range(ranking, at, at + 1, ranking->highest + turn_from_middle(at - own, end - own));
    ranking->highest += end - own + 1;
    for (size_t i = 0; i < kept_count; i++)
        for (size_t at = kept[i]; at >= own && at < min_of(kept[i] + KEPT_IN_OWN_NAME, end); at++)
            ranking->ranks[at] = ranking->highest;
}

static size_t character_width(const char *start, size_t length)
{
    char character[8] = "";
    return printable_width(memcpy(character, start, length));
}

/* Writes the name without the bytes up to `rank`, and returns its width. A stretch no wider than
   the dots that would replace it stays. So the text is never longer than the name. */
static size_t write_above(const struct ranking *ranking, size_t rank, char *text)
{
    size_t silent = rank >= ranking->bare ? ranking->bare : min_of(rank, ranking->silent);
    size_t width = 0, gap_width = 0;
    char *gap = text;

    for (const char *at = ranking->name, *next = at;; at = next) {
        size_t own_rank = *at ? ranking->ranks[at - ranking->name] : SIZE_MAX, columns = 1;
        if ((unsigned char)*next < 0x80) {
            next++;
        } else {
            next_character(&next);
            columns = character_width(at, (size_t)(next - at));
        }
        if (own_rank <= silent)
            continue;
        if (own_rank > rank) {
            if (gap_width > DOTS)
                text = mempcpy(gap, "...", DOTS);
            width += min_of(gap_width, DOTS);
            gap_width = 0;
        }
        while (at < next)
            *text++ = *at++;
        if (own_rank == SIZE_MAX)
            return width;
        *(own_rank > rank ? &width : &gap_width) += columns;
        gap = own_rank > rank ? text : gap;
    }
}

char *elided_name(const char *name, size_t width, const size_t *kept, size_t kept_count)
{
    size_t length = strlen(name);
    struct ranking ranking = {.name = name,
                              .length = length,
                              .spans = bracket_spans(name),
                              .ranks = allocate(length + 1, sizeof *ranking.ranks),
                              .highest = RETURN_TYPE,
                              .silent = RETURN_TYPE};
    size_t start = qualified_name_start(name, ranking.spans);

    rank_noise(&ranking);
    rank_range(&ranking, 0, start, RETURN_TYPE);
    rank_lists(&ranking);
    size_t own = rank_scopes(&ranking, start);
    for (size_t i = 1; i < kept_count; i++)
        if (kept[i] == kept[i - 1])
            ranking.silent = UNRANKED;
    for (size_t i = 0; i < kept_count; i++)
        keep_word(&ranking, min_of(kept[i], length));
    ranking.highest += KEPT_REACH + 1;
    rank_own_name(&ranking, own, kept, kept_count);

    char *text = allocate(length + 1, 1);
    size_t low = 0, high = ranking.highest;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (write_above(&ranking, middle, text) <= width)
            high = middle;
        else
            low = middle + 1;
    }
    write_above(&ranking, high, text);
    free(ranking.spans);
    free(ranking.ranks);
    return text;
}
