#include "symbols/address_space.h"

#include "base/id_map.h"
#include "base/vector.h"

#include <string.h>

/* The kernel's default limit on a process's mappings. */
#define MAPPING_LIMIT 65530
#define CACHED_ADDRESS_LIMIT 65536

struct entry {
	struct mapping mapping; /* owns its path */
	uint64_t hidden_ns;	/* when another covered all of it; UINT64_MAX until then */
	struct module *module;	/* NULL until needed */
};

struct address_space {
	VECTOR(struct entry) entries; /* the oldest first */
	uint64_t changed_ns;
	uint64_t version;	 /* 0 until it is asked for */
	uint64_t modules_serial; /* of the set that the modules and locations are from */
	struct id_map locations; /* by address, for times from changed_ns on */
};

struct address_space *address_space_new(void)
{
	return NEW(struct address_space);
}

struct address_space *address_space_fork(const struct address_space *parent, pid_t child)
{
	struct address_space *space = address_space_new();
	space->changed_ns = parent->changed_ns;
	space->modules_serial = parent->modules_serial;
	vector_foreach(entry, &parent->entries) {
		if (entry->hidden_ns != UINT64_MAX)
			continue;
		struct entry copy = *entry;
		copy.mapping.path = xstrdup(entry->mapping.path);
		copy.mapping.parent_pid = entry->mapping.pid;
		copy.mapping.pid = child;
		vector_push(&space->entries, copy);
	}
	return space;
}

void address_space_free(struct address_space *space)
{
	vector_foreach(entry, &space->entries)
		free((char *)entry->mapping.path);
	vector_fini(&space->entries);
	id_map_fini(&space->locations);
	free(space);
}

static bool covers(const struct mapping *outer, const struct mapping *inner)
{
	return inner->size <= outer->size &&
	       inner->start - outer->start <= outer->size - inner->size;
}

static bool overlap(const struct mapping *a, const struct mapping *b)
{
	return a->start - b->start < b->size || b->start - a->start < a->size;
}

/* A compiler at run time maps the same memory again and again. */
static bool is_known_as_generated(const struct address_space *space, const struct mapping *mapping)
{
	for (size_t i = space->entries.count; i-- > 0;) {
		const struct mapping *old = &space->entries.items[i].mapping;
		if (overlap(old, mapping))
			return !mapping_has_file(old) && covers(old, mapping);
	}
	return false;
}

void address_space_map(struct address_space *space, const struct mapping *mapping)
{
	if (!mapping_has_file(mapping) && is_known_as_generated(space, mapping))
		return;
	size_t kept = 0;
	vector_foreach(entry, &space->entries) {
		if (covers(mapping, &entry->mapping))
			entry->hidden_ns = MIN(entry->hidden_ns, mapping->since_ns);
		bool is_oldest_of_too_many =
			space->entries.count == MAPPING_LIMIT && entry == space->entries.items;
		if (is_oldest_of_too_many || !entry->hidden_ns ||
		    (mapping->since_ns > entry->hidden_ns &&
		     mapping->since_ns - entry->hidden_ns > MAPPING_HISTORY_NS))
			free((char *)entry->mapping.path);
		else
			space->entries.items[kept++] = *entry;
	}
	space->entries.count = kept;

	struct entry entry = { .mapping = *mapping, .hidden_ns = UINT64_MAX };
	entry.mapping.path = xstrdup(mapping->path);
	vector_push(&space->entries, entry);
	space->changed_ns = MAX(space->changed_ns, mapping->since_ns);
	space->version = 0;
	id_map_fini(&space->locations);
}

void address_space_map_listed(struct address_space *space, char *maps, pid_t pid)
{
	struct mapping mapping;
	for (char *line; (line = strsep(&maps, "\n"));) {
		if (!mapping_parse(line, &mapping))
			continue;
		mapping.pid = pid;
		address_space_map(space, &mapping);
	}
}

uint64_t address_space_version(struct address_space *space, uint64_t time_ns)
{
	static _Atomic uint64_t last_version;
	if (!space->version)
		space->version = ++last_version;
	return time_ns < space->changed_ns ? 0 : space->version;
}

static struct location *search(struct address_space *space, struct module_set *modules,
			       uint64_t address, uint64_t time_ns)
{
	for (size_t i = space->entries.count; i-- > 0;) {
		struct entry *entry = &space->entries.items[i];
		const struct mapping *mapping = &entry->mapping;
		if (address - mapping->start >= mapping->size || mapping->since_ns > time_ns)
			continue;
		if (!mapping_has_file(mapping))
			return module_set_name(modules, &NAMED_FRAME(FRAME_GENERATED));
		entry->module = entry->module ?: module_set_open(modules, mapping);
		return module_locate(entry->module, mapping, address);
	}
	return NULL;
}

static COLD void change_modules(struct address_space *space, const struct module_set *modules)
{
	vector_foreach(entry, &space->entries)
		entry->module = NULL;
	id_map_fini(&space->locations);
	space->modules_serial = module_set_serial(modules);
}

struct location *address_space_locate(struct address_space *space, struct module_set *modules,
				      uint64_t address, uint64_t time_ns)
{
	if (unlikely(space->modules_serial != module_set_serial(modules)))
		change_modules(space, modules);
	if (unlikely(time_ns < space->changed_ns))
		return search(space, modules, address, time_ns);
	struct location *location = id_map_get(&space->locations, address);
	if (likely(location))
		return location;
	if (space->locations.count == CACHED_ADDRESS_LIMIT)
		id_map_fini(&space->locations);
	location = search(space, modules, address, time_ns);
	if (location)
		id_map_put(&space->locations, address, location);
	return location;
}
