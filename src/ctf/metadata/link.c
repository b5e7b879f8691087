/* Gives each field of a scope its slot, and ties sequences and variants to the fields they need. */
#include "ctf/metadata/metadata_build.h"

#include <string.h>

struct linker {
	struct ctf_metadata *metadata;
	const struct ctf_field **scopes;
	enum ctf_scope scope;
	/* From the scope's root down to the field being linked, which is path[height]. */
	const struct ctf_field *path[CTF_MAX_DEPTH + 1];
	int height;
};

/* The names of a location that are still to be followed, and how many arrays were entered. */
struct path_rest {
	const char **names;
	size_t count;
	uint32_t depth;
};

/* If `field` encloses the field being linked, its member on the way there; else NULL. */
static const struct ctf_field *open_member(const struct linker *linker,
					   const struct ctf_field *field)
{
	for (int i = 0; i < linker->height; i++)
		if (linker->path[i] == field)
			return linker->path[i + 1];
	return NULL;
}

static bool is_named(const struct ctf_field *field, const char *name)
{
	return field->declared_name && strcmp(field->declared_name, name) == 0;
}

static const struct ctf_field *earlier_member(const struct linker *linker,
					      const struct ctf_field *parent, const char *name)
{
	const struct ctf_field *open = open_member(linker, parent), *by_shown_name = NULL;
	for (size_t i = open ? (size_t)(open - parent->members) + 1 : parent->member_count;
	     i-- > 0;) {
		if (is_named(&parent->members[i], name))
			return &parent->members[i];
		if (!by_shown_name && strcmp(parent->members[i].name, name) == 0)
			by_shown_name = &parent->members[i];
	}
	return by_shown_name;
}

static struct path_rest path_step(struct path_rest rest)
{
	return (struct path_rest){ rest.names + 1, rest.count - 1, rest.depth };
}

static struct ctf_link *link_new(const struct linker *linker, const struct ctf_field *field,
				 uint32_t depth)
{
	struct ctf_link *link = ARENA_NEW(linker->metadata->arena, struct ctf_link);
	*link = (struct ctf_link){ .field = field, .depth = depth };
	return link;
}

static const struct ctf_link *follow(const struct linker *linker, const struct ctf_field *field,
				     struct path_rest rest);

/* A TSDL path names the option that it goes through; a CTF 2 path goes through any. */
static const struct ctf_link *follow_option(const struct linker *linker,
					    const struct ctf_field *option, struct path_rest rest)
{
	if (linker->metadata->major == 2)
		return follow(linker, option, rest);
	if (rest.count && is_named(option, rest.names[0]))
		return follow(linker, option, path_step(rest));
	return NULL;
}

static const struct ctf_link *follow_choice(const struct linker *linker,
					    const struct ctf_field *choice, struct path_rest rest)
{
	const struct ctf_field *open = open_member(linker, choice);
	if (open)
		return follow_option(linker, open, rest);
	if (!choice->is_placed || arena_used(linker->metadata->arena) > CTF_MAX_METADATA_BYTES)
		return NULL;

	struct ctf_link *link = link_new(linker, choice, rest.depth);
	bool leads_somewhere = false;
	link->by_option =
		ARENA_ARRAY(linker->metadata->arena, const struct ctf_link *, choice->member_count);
	for (uint32_t i = 0; i < choice->member_count; i++) {
		link->by_option[i] = follow_option(linker, &choice->members[i], rest);
		leads_somewhere |= link->by_option[i] != NULL;
	}
	return leads_somewhere ? link : NULL;
}

/* NULL unless the location ends at an integer or boolean that is decoded before its user. */
static const struct ctf_link *follow(const struct linker *linker, const struct ctf_field *field,
				     struct path_rest rest)
{
	switch (field->kind) {
	case CTF_INTEGER:
	case CTF_BOOLEAN:
		if (rest.count || !field->is_placed)
			return NULL;
		((struct ctf_field *)field)->is_key = true;
		return link_new(linker, field, rest.depth);
	case CTF_STRUCT:
		field = rest.count ? earlier_member(linker, field, rest.names[0]) : NULL;
		return field ? follow(linker, field, path_step(rest)) : NULL;
	case CTF_ARRAY:
		rest.depth++;
		return open_member(linker, field) ? follow(linker, field->members, rest) : NULL;
	case CTF_VARIANT:
	case CTF_OPTIONAL:
		return follow_choice(linker, field, rest);
	default:
		return NULL;
	}
}

/* The height of the nearest structure around path[height], or -1. */
static int enclosing_struct(const struct linker *linker, int height)
{
	while (--height >= 0 && linker->path[height]->kind != CTF_STRUCT)
		;
	return height;
}

static const struct ctf_link *follow_from_height(const struct linker *linker, int height,
						 struct path_rest rest)
{
	for (int i = 0; i < height; i++)
		rest.depth += linker->path[i]->kind == CTF_ARRAY;
	return follow(linker, linker->path[height], rest);
}

static const struct ctf_link *follow_in_scope(const struct linker *linker, enum ctf_scope scope,
					      struct path_rest rest)
{
	const struct ctf_link *link = follow(linker, linker->scopes[scope], rest);
	if (link && scope != linker->scope)
		((struct ctf_field *)linker->scopes[scope])->is_key = true;
	return link;
}

static const struct ctf_link *resolve(const struct linker *linker,
				      const struct ctf_location *location)
{
	AUTO_FREE const char **names = xcalloc(location->name_count + 1, sizeof(*names));
	struct path_rest rest = { .names = names };
	int height = enclosing_struct(linker, linker->height);
	for (size_t i = 0; i < location->name_count; i++) {
		if (location->names[i])
			names[rest.count++] = location->names[i];
		else if (rest.count)
			rest.count--;
		else if (location->origin == CTF_FROM_PARENT && height > 0)
			height = enclosing_struct(linker, height);
		else
			return NULL;
	}

	if (location->origin == CTF_FROM_PARENT)
		return follow_from_height(linker, height, rest);
	if (location->origin == CTF_FROM_SCOPE) {
		if (location->scope > linker->scope || !linker->scopes[location->scope])
			return NULL;
		return follow_in_scope(linker, location->scope, rest);
	}
	const struct ctf_link *link = NULL;
	for (; !link && height >= 0; height = enclosing_struct(linker, height))
		link = follow_from_height(linker, height, rest);
	for (int scope = (int)linker->scope - 1; !link && scope >= 0; scope--)
		if (linker->scopes[scope])
			link = follow_in_scope(linker, scope, rest);
	return link;
}

/* In TSDL an option is chosen by the label of the same name. One with no label never is. */
static struct error *match_options_to_labels(struct ctf_field *variant)
{
	const struct ctf_field *tag = variant->link->field;
	if (!tag->is_enum)
		return corrupt("its tag is not an enumeration");

	AUTO_FINI(map) labels = { 0 };
	for (uint32_t i = 0; i < tag->label_count; i++)
		map_put(&labels, tag->labels[i].name, strlen(tag->labels[i].name),
			(void *)&tag->labels[i]);
	for (uint32_t i = 0; i < variant->member_count; i++) {
		struct ctf_field *option = &variant->members[i];
		const struct ctf_label *label =
			map_get(&labels, option->declared_name, strlen(option->declared_name))
				?: map_get(&labels, option->name, strlen(option->name));
		if (label)
			option->selected_by = label->ranges;
	}
	return NULL;
}

static struct error *link_field(const struct linker *linker, struct ctf_field *field)
{
	const struct ctf_location *location = field->location;
	if (!location)
		return field->kind == CTF_VARIANT ? corrupt("the variant has no tag") : NULL;

	const char *name = location->names[location->name_count - 1] ?: "null";
	if (location->origin == CTF_FROM_ENV) {
		const struct ctf_env_entry *entry = ctf_env_find(linker->metadata, name);
		if (!entry || entry->text || entry->number < 0 || field->extent != CTF_COUNTED)
			return corrupt("env.%s is not a length", name);
		field->extent = CTF_FIXED;
		field->length = entry->number;
		return NULL;
	}

	field->link = resolve(linker, location);
	TRY(ctf_metadata_check_size(linker->metadata));
	if (!field->link)
		return corrupt("it depends on '%s', which is not an earlier integer", name);
	if (field->kind == CTF_VARIANT && linker->metadata->major == 1)
		return match_options_to_labels(field);
	return NULL;
}

static struct error *place(struct linker *linker, struct ctf_field *field, uint32_t *slot_count)
{
	linker->path[linker->height] = field;
	struct error *err = link_field(linker, field);
	if (err)
		return error_wrap(err, "field '%s'", field->name ?: "[]");
	if (field->kind != CTF_STRUCT)
		field->slot = (*slot_count)++;

	uint32_t first_member_slot = *slot_count;
	linker->height++;
	for (uint32_t i = 0; i < field->member_count; i++) {
		if (field->kind == CTF_STRUCT) {
			TRY(place(linker, &field->members[i], slot_count));
		} else if (field->kind == CTF_ARRAY) {
			TRY(place(linker, &field->members[i], &field->element_slots));
		} else {
			// Only one option is there at a time, so they share their slots.
			uint32_t end = first_member_slot;
			TRY(place(linker, &field->members[i], &end));
			*slot_count = MAX(*slot_count, end);
		}
	}
	linker->height--;
	field->is_placed = true;
	return NULL;
}

struct error *ctf_scope_link(struct ctf_metadata *metadata, const struct ctf_field **scopes,
			     enum ctf_scope scope, struct ctf_field *root, uint32_t *slot_count)
{
	struct linker linker = { .metadata = metadata, .scopes = scopes, .scope = scope };
	scopes[scope] = root;
	struct error *err = root ? place(&linker, root, slot_count) : NULL;
	if (err)
		scopes[scope] = NULL;
	return err;
}
