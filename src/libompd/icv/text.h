/* A string that grows in the tool's memory.  All zero is an empty one. */
#ifndef GOMPD_ICV_TEXT_H
#define GOMPD_ICV_TEXT_H

#include "../query/tool.h"

struct gompd_text {
    char *bytes; /* terminated, or NULL while nothing has been added */
    size_t length;
    size_t capacity;
};

ompd_rc_t gompd_text_add_bytes(struct gompd_text *text, const char *bytes, size_t size);
ompd_rc_t gompd_text_add(struct gompd_text *text, const char *string);
ompd_rc_t gompd_text_add_unsigned(struct gompd_text *text, uint64_t number);
ompd_rc_t gompd_text_add_signed(struct gompd_text *text, int64_t number);
/* Turns the letters from offset `start` on into capitals. */
void gompd_text_capitalize(struct gompd_text *text, size_t start);
/* Frees its memory and leaves it empty. */
void gompd_text_clear(struct gompd_text *text);

#endif
