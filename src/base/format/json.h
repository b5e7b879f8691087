/*
 * JSON as json-c's trees: the messages between our processes, and most of what we store. An object
 * that came from outside is checked against a shape once; after that, reading a member cannot fail.
 * What we print or serve goes through json_writer.h instead.
 */
#pragma once

#include "base/error.h"
#include "base/format/json_writer.h"
#include "base/vector.h"

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

DEFINE_AUTO(json_object_put, json_object *)
#define AUTO_JSON AUTO(json_object_put)

/** The text must be one JSON object. */
struct error *message_parse(const char *text, size_t length, json_object **out);

/**
 * On one line, to be sent or stored: bytes of a path that are not UTF-8 pass as they are. The text
 * lasts until the message is changed or freed.
 */
const char *message_text(json_object *message);

/** A tree as output. NULL is null. */
void json_put_tree(struct json_writer *json, const char *key, json_object *tree);

/** The members of an object, added to the object that is being written. */
void json_put_tree_members(struct json_writer *json, json_object *object);

/**
 * A shape lists every member that an object may have, as `name:KIND`, with `!` after one that it
 * must have. The kinds are t (text), n (a number from 0), i (any integer), b (boolean), o (object),
 * and T, O and L for lists of texts, of objects and of anything. Failures are ERROR_USAGE.
 */
struct error *shape_check(json_object *object, const char *shape);

/* What is absent reads as NULL, 0 or false, and so does every member of NULL. */
json_object *member(json_object *object, const char *key);
const char *member_text(json_object *object, const char *key);
uint64_t member_number(json_object *object, const char *key);
bool member_flag(json_object *object, const char *key);
bool member_is(json_object *object, const char *key, const char *text);

/** Takes over `value`, and returns it. */
json_object *member_set(json_object *object, const char *key, json_object *value);
/** Does nothing if `text` is NULL. */
void member_set_text(json_object *object, const char *key, const char *text);
void member_set_number(json_object *object, const char *key, uint64_t number);
void member_set_flag(json_object *object, const char *key, bool flag);
void member_set_texts(json_object *object, const char *key, const string_vector *texts);

/** The member, which is added empty if it is absent. */
json_object *member_object(json_object *object, const char *key);
json_object *member_list(json_object *object, const char *key);

/** Give `to` the members of `from` that `keys` names, separated by spaces. Values are shared. */
void members_copy(json_object *to, json_object *from, const char *keys);

size_t list_count(json_object *list);
/** NULL if there is none. */
json_object *list_item(json_object *list, size_t index);
json_object *list_add_object(json_object *list);
void list_add_text(json_object *list, const char *text);

/** `list` may be NULL, and is evaluated more than once. `break` acts as `continue`. */
#define list_foreach(item, list)                                                              \
	for (size_t item##_index = 0; item##_index < list_count(list); item##_index++)        \
		for (json_object *item = json_object_array_get_idx(list, item##_index); item; \
		     item = NULL)

/** Where `word` is among the words, in any letter case; -1 if nowhere. */
int word_index(const char *const *words, size_t count, const char *word);
#define WORD_INDEX(words, word) word_index(words, ARRAY_SIZE(words), word)
