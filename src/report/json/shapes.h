/* Macros for the tables of keys.
   SPDX-License-Identifier: MIT */
#ifndef REPORT_JSON_SHAPES_H
#define REPORT_JSON_SHAPES_H

#include "keys.h"

/* These describe members of the struct that MODEL names at the point of use. */
#define AT(member) offsetof(MODEL, member)
#define KEY(key, member, how, ...)                                                                 \
    {                                                                                              \
        .name = (key), .offset = AT(member), .size = sizeof(__typeof__(((MODEL *)0)->member)),     \
        .type = KEY_##how, __VA_ARGS__                                                             \
    }
#define SAME(member, how, ...) KEY(#member, member, how, __VA_ARGS__)
/* A struct of `items` and `count`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ITEMS(member, how, ...)                                                                    \
    KEY(#member, member.items, how, .companion = AT(member.count), __VA_ARGS__)
#define DERIVED(key, how)                                                                          \
    {                                                                                              \
        .name = (key), .type = KEY_##how                                                           \
    }

/* clang-format off */
#define SHAPE(...) {sizeof(MODEL), (const struct key[]){__VA_ARGS__, {0}}}
/* clang-format on */

#endif
