#include "base/format/json.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/alloc.h"

DEFINE_AUTO(json_tokener_free, json_tokener *)

static struct error *parse_object(const char *text, size_t length, int flags, json_object **out)
{
	AUTO(json_tokener_free) json_tokener *tokener = json_tokener_new();
	json_tokener_set_flags(tokener, flags);
	AUTO_JSON json_object *message = json_tokener_parse_ex(tokener, text, MIN(length, INT_MAX));
	enum json_tokener_error fault = json_tokener_get_error(tokener);
	if (fault != json_tokener_success)
		return error_new(ERROR_CORRUPT, "bad JSON at byte %zu: %s",
				 json_tokener_get_parse_end(tokener),
				 fault == json_tokener_continue ? "it ends early"
								: json_tokener_error_desc(fault));
	if (!json_object_is_type(message, json_type_object))
		return error_new(ERROR_CORRUPT, "the JSON is not an object");
	*out = TAKE(message);
	return NULL;
}

struct error *message_parse(const char *text, size_t length, json_object **out)
{
	// When strict, json-c 0.18 refuses any byte above 127. So where the text has such bytes,
	// its grammar is checked on a copy that has none.
	AUTO_FREE char *ascii = xmalloc(length + 1);
	for (size_t i = 0; i < length; i++)
		ascii[i] = isascii(text[i]) ? text[i] : '?';
	if (memcmp(ascii, text, length) == 0)
		return parse_object(text, length, JSON_TOKENER_STRICT, out);

	AUTO_JSON json_object *checked = NULL;
	TRY(parse_object(ascii, length, JSON_TOKENER_STRICT, &checked));
	return parse_object(text, length, 0, out);
}

const char *message_text(json_object *message)
{
	return json_object_to_json_string_ext(message, JSON_C_TO_STRING_NOSLASHESCAPE);
}

void json_put_tree_members(struct json_writer *json, json_object *object)
{
	json_object_object_foreach(object, key, value)
		json_put_tree(json, key, value);
}

void json_put_tree(struct json_writer *json, const char *key, json_object *tree)
{
	if (json_object_is_type(tree, json_type_object)) {
		json_begin_object(json, key);
		json_put_tree_members(json, tree);
		json_end_object(json);
	} else if (json_object_is_type(tree, json_type_array)) {
		json_begin_array(json, key);
		for (size_t i = 0; i < list_count(tree); i++)
			json_put_tree(json, NULL, list_item(tree, i));
		json_end_array(json);
	} else if (json_object_is_type(tree, json_type_string)) {
		json_put_text(json, key, json_object_get_string(tree),
			      json_object_get_string_len(tree));
	} else {
		const char *literal = message_text(tree);
		json_put_raw(json, key, literal, strlen(literal));
	}
}

static const struct kind {
	char letter;
	char element;
	json_type type;
	const char *name;
} kinds[] = {
	{ 't', 0, json_type_string, "text" },
	{ 'n', 0, json_type_int, "a whole number, at least 0" },
	{ 'i', 0, json_type_int, "a whole number" },
	{ 'b', 0, json_type_boolean, "true or false" },
	{ 'o', 0, json_type_object, "an object" },
	{ 'T', 't', json_type_array, "a list of texts" },
	{ 'O', 'o', json_type_array, "a list of objects" },
	{ 'L', 0, json_type_array, "a list" },
};

static const struct kind *find_kind(char letter)
{
	const struct kind *kind = kinds;
	while (kind->letter != letter)
		kind++;
	return kind;
}

static bool is_of_kind(json_object *value, const struct kind *kind)
{
	if (!json_object_is_type(value, kind->type))
		return false;
	if (kind->letter == 't')
		return strlen(json_object_get_string(value)) ==
		       (size_t)json_object_get_string_len(value);
	if (kind->letter == 'n')
		return json_object_get_int64(value) >= 0;
	for (size_t i = 0; i < list_count(value); i++) {
		json_object *element = json_object_array_get_idx(value, i);
		if (!element || (kind->element && !is_of_kind(element, find_kind(kind->element))))
			return false;
	}
	return true;
}

static const char *next_word(const char *words)
{
	words += strcspn(words, " ");
	return words + strspn(words, " ");
}

static const struct kind *kind_in_shape(const char *shape, const char *key)
{
	for (; *shape; shape = next_word(shape)) {
		size_t length = strcspn(shape, ":");
		if (strlen(key) == length && memcmp(shape, key, length) == 0)
			return find_kind(shape[length + 1]);
	}
	return NULL;
}

struct error *shape_check(json_object *object, const char *shape)
{
	json_object_object_foreach(object, key, value) {
		const struct kind *kind = kind_in_shape(shape, key);
		if (!kind)
			return error_new(ERROR_USAGE, "unknown member '%s'", key);
		if (!is_of_kind(value, kind))
			return error_new(ERROR_USAGE, "'%s' must be %s", key, kind->name);
	}
	for (; *shape; shape = next_word(shape)) {
		int length = strcspn(shape, ":");
		AUTO_FREE char *name = xasprintf("%.*s", length, shape);
		if (shape[length + 2] == '!' && !member(object, name))
			return error_new(ERROR_USAGE, "'%s' is missing", name);
	}
	return NULL;
}

json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

const char *member_text(json_object *object, const char *key)
{
	return json_object_get_string(member(object, key));
}

uint64_t member_number(json_object *object, const char *key)
{
	return json_object_get_uint64(member(object, key));
}

bool member_flag(json_object *object, const char *key)
{
	return json_object_get_boolean(member(object, key));
}

bool member_is(json_object *object, const char *key, const char *text)
{
	const char *value = member_text(object, key);
	return value && strcmp(value, text) == 0;
}

json_object *member_set(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

void member_set_text(json_object *object, const char *key, const char *text)
{
	if (text)
		member_set(object, key, json_object_new_string(text));
}

void member_set_number(json_object *object, const char *key, uint64_t number)
{
	member_set(object, key, json_object_new_uint64(number));
}

void member_set_flag(json_object *object, const char *key, bool flag)
{
	member_set(object, key, json_object_new_boolean(flag));
}

void member_set_texts(json_object *object, const char *key, const string_vector *texts)
{
	json_object *list = member_list(object, key);
	vector_foreach(text, texts)
		list_add_text(list, *text);
}

json_object *member_object(json_object *object, const char *key)
{
	return member(object, key) ?: member_set(object, key, json_object_new_object());
}

json_object *member_list(json_object *object, const char *key)
{
	return member(object, key) ?: member_set(object, key, json_object_new_array());
}

void members_copy(json_object *to, json_object *from, const char *keys)
{
	for (; *keys; keys = next_word(keys)) {
		AUTO_FREE char *key = xasprintf("%.*s", (int)strcspn(keys, " "), keys);
		if (member(from, key))
			member_set(to, key, json_object_get(member(from, key)));
	}
}

size_t list_count(json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

json_object *list_item(json_object *list, size_t index)
{
	return index < list_count(list) ? json_object_array_get_idx(list, index) : NULL;
}

json_object *list_add_object(json_object *list)
{
	json_object *object = json_object_new_object();
	json_object_array_add(list, object);
	return object;
}

void list_add_text(json_object *list, const char *text)
{
	json_object_array_add(list, json_object_new_string(text));
}

int word_index(const char *const *words, size_t count, const char *word)
{
	for (size_t i = 0; word && i < count; i++)
		if (words[i] && strcasecmp(words[i], word) == 0)
			return i;
	return -1;
}
