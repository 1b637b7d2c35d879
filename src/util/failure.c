#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

bool failure_set(struct failure *failure, enum failure_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    failure->kind = kind;
    return false;
}

bool failure_no_memory(struct failure *failure)
{
    return failure_set(failure, FAILURE_OTHER, "out of memory. Free some, or raise ulimit -v.");
}

void complain(const char *format, ...)
{
    char text[2 * FAILURE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char safe[4 * sizeof text];
    size_t length = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        /* In UTF-8, the C1 controls are c2 80 to c2 9f. */
        bool c1 = c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f;
        if (c1)
            c++;
        if (c1 || *c < ' ' || *c == 0x7f)
            length += (size_t)sprintf(safe + length, "\\x%02x", *c);
        else
            safe[length++] = (char)*c;
    }
    fprintf(stderr, "ompstack: %.*s\n", (int)length, safe);
}
