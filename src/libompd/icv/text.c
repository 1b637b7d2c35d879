#include "text.h"

#include <string.h>

enum { MAX_DIGITS = 20, FIRST_CAPACITY = 32 };

ompd_rc_t gompd_text_add_bytes(struct gompd_text *text, const char *bytes, size_t size)
{
    size_t needed = text->length + size + 1;
    TRY(gompd_reserve(&text->bytes, &text->capacity,
                      needed < FIRST_CAPACITY ? FIRST_CAPACITY : needed, 1));
    memcpy(text->bytes + text->length, bytes, size);
    text->length += size;
    text->bytes[text->length] = '\0';
    return ompd_rc_ok;
}

ompd_rc_t gompd_text_add(struct gompd_text *text, const char *string)
{
    return gompd_text_add_bytes(text, string, strlen(string));
}

ompd_rc_t gompd_text_add_unsigned(struct gompd_text *text, uint64_t number)
{
    char digits[MAX_DIGITS];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    return gompd_text_add_bytes(text, digits + first, sizeof digits - first);
}

ompd_rc_t gompd_text_add_signed(struct gompd_text *text, int64_t number)
{
    if (number >= 0)
        return gompd_text_add_unsigned(text, (uint64_t)number);
    TRY(gompd_text_add(text, "-"));
    return gompd_text_add_unsigned(text, -(uint64_t)number);
}

void gompd_text_capitalize(struct gompd_text *text, size_t start)
{
    for (size_t i = start; i < text->length; i++)
        if (text->bytes[i] >= 'a' && text->bytes[i] <= 'z')
            text->bytes[i] -= 'a' - 'A';
}

void gompd_text_clear(struct gompd_text *text)
{
    gompd_free(text->bytes);
    *text = (struct gompd_text){0};
}
