/* Asks the library everything about a scene, and releases all that it gets. */
#ifndef MOCK_SURVEY_H
#define MOCK_SURVEY_H

#include "scene.h"

/* Whom a question was about, and which it was. */
struct survey_key {
    uint64_t subject;
    int line; /* in survey.c */
    uint64_t item;
};

/* Told of each answer that claims to be complete and known. */
typedef void survey_listener(struct survey_key key, uint64_t value);

/* The threads, then the address space, its ICVs, and its iterators. */
enum { SURVEY_PARTS = SCENE_THREADS + 3 };

/* The listener may be NULL. */
void survey_part(ompd_address_space_handle_t *handle, int part, survey_listener *new_listener);
/* Opens the process, with or without freezing it, and goes through `count` parts. */
void survey_parts(mock_t *mock, bool frozen, int first, int count, survey_listener *new_listener);

void survey_all(mock_t *mock, bool frozen, survey_listener *new_listener);

/* Overwrites the scene's memory as `recipe` says.  Any bytes are a recipe. */
void survey_damage(const struct scene *scene, const uint8_t *recipe, size_t size);

#endif
