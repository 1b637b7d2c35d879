/* SPDX-License-Identifier: MIT */
#include "wrappers.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "frames.h"
#include "names.h"
#include "util/text.h"

enum { MAX_WORDS = 3, MAX_WRAPPERS = 8 };

/* Words are parted by underscores, or begin with capitals: "set_lock", "ScopedLock". */
static bool speaks_of_locking(const char *identifier)
{
    static const char *const verbs[] = {"lock", "acquire", "guard", "grab",
                                        "take", "rdlock",  "wrlock"};
    size_t words = 0;
    bool has_verb = false;
    for (const char *word = identifier; *(word += strspn(word, "_")); words++) {
        size_t length = 1;
        while (
            word[length] && word[length] != '_'
            && !(isupper((unsigned char)word[length]) && islower((unsigned char)word[length - 1])))
            length++;
        for (size_t i = 0; i < COUNT_OF(verbs); i++)
            has_verb |= length == strlen(verbs[i]) && strncasecmp(word, verbs[i], length) == 0;
        word += length;
    }
    return has_verb && words <= MAX_WORDS;
}

/* Cuts the last part off a name such as "sim::Guard::Guard", and gives it. */
static const char *take_last(char *name)
{
    char *last = name + strlen(name);
    while (last > name && (isalnum((unsigned char)last[-1]) || last[-1] == '_'))
        last--;
    if (last - name >= 2 && last[-1] == ':')
        last[-2] = '\0';
    return last;
}

static bool takes_lock_for_caller(const struct report_frame *frame, bool by_name)
{
    if (!frame->function || frame->owner)
        return false;
    if (frame_is_of_library_header(frame))
        return true;
    char *name = text_copy(frame->function);
    name_elide(name, '<', '>');
    name_drop(name, "<>");
    char *parameters = strrchr(name, '(');
    if (parameters)
        *parameters = '\0';
    const char *own = take_last(name);
    bool is_constructor = own != name && *own && own[-1] == ':' && same_text(own, take_last(name));
    bool is_wrapper = is_constructor || (by_name && speaks_of_locking(own));
    free(name);
    return is_wrapper;
}

bool frame_is_guard(const struct report_frame *frame)
{
    return takes_lock_for_caller(frame, false);
}

bool frame_is_wrapper(const struct report_frame *frame)
{
    return takes_lock_for_caller(frame, true);
}

static size_t index_of(const struct report_thread *thread, const struct report_frame *frame)
{
    size_t index = 0;
    while (index < thread->frames.count && thread->frames.items[index] != frame)
        index++;
    return index;
}

const struct report_frame *wrappers_caller(const struct report_thread *thread,
                                           const struct report_frame *frame,
                                           bool (*is_passed)(const struct report_frame *frame))
{
    size_t first = index_of(thread, frame);
    for (size_t i = first + 1; i < MIN(thread->frames.count, first + MAX_WRAPPERS); i++) {
        const struct report_frame *outer = thread->frames.items[i];
        if (!is_passed(frame) || outer->origin != ORIGIN_PROGRAM || !outer->function)
            break;
        frame = outer;
    }
    return frame;
}

const struct report_frame *wrappers_called_guard(const struct report_thread *thread,
                                                 const struct report_frame *frame)
{
    size_t index = index_of(thread, frame);
    if (index == 0 || index == thread->frames.count)
        return NULL;
    const struct report_frame *inner = thread->frames.items[index - 1];
    bool is_own = inner->origin == ORIGIN_PROGRAM && !frame_is_of_library_header(inner);
    return is_own && frame_is_guard(inner) ? inner : NULL;
}
