#include "symbols/address_space.h"

#include "base/id_map.h"
#include "base/vector.h"

#include <string.h>

/* The kernel's default limit on a process's mappings. */
#define MAPPING_LIMIT 65530
#define CACHED_ADDRESS_LIMIT 65536

struct entry {
	struct mapping mapping; /* owns its path */
	struct module *module;	/* NULL until needed */
	uint64_t number;	/* a later mapping has a higher one */
	uint64_t hidden_ns;	/* in the history: by then another had covered all of it */
};

typedef VECTOR(struct entry) entry_vector;

struct address_space {
	entry_vector entries; /* the oldest first */
	/* Kept apart, since a program that loads and unloads code all the time has thousands. */
	entry_vector history; /* by hidden_ns */
	uint64_t last_number;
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
	space->last_number = parent->last_number;
	vector_foreach(entry, &parent->entries) {
		struct entry copy = *entry;
		copy.mapping.path = xstrdup(entry->mapping.path);
		copy.mapping.parent_pid = entry->mapping.pid;
		copy.mapping.pid = child;
		vector_push(&space->entries, copy);
	}
	return space;
}

static void drop_first(entry_vector *entries, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		free((char *)entries->items[i].mapping.path);
	entries->count -= count;
	memmove(entries->items, entries->items + count, entries->count * sizeof(*entries->items));
}

void address_space_free(struct address_space *space)
{
	drop_first(&space->entries, space->entries.count);
	drop_first(&space->history, space->history.count);
	vector_fini(&space->entries);
	vector_fini(&space->history);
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

/* The history is halved once its older half has expired, so a mapping costs a constant. */
static void hide(entry_vector *history, struct entry entry, uint64_t time_ns)
{
	size_t half = history->count / 2;
	entry.hidden_ns = history->count
				  ? MAX(time_ns, history->items[history->count - 1].hidden_ns)
				  : time_ns;
	if (half && (half >= MAPPING_LIMIT ||
		     entry.hidden_ns - history->items[half - 1].hidden_ns > MAPPING_HISTORY_NS))
		drop_first(history, half);
	vector_push(history, entry);
}

void address_space_map(struct address_space *space, const struct mapping *mapping)
{
	if (!mapping_has_file(mapping) && is_known_as_generated(space, mapping))
		return;
	size_t kept = 0;
	vector_foreach(entry, &space->entries) {
		if (!covers(mapping, &entry->mapping))
			space->entries.items[kept++] = *entry;
		else if (mapping->since_ns)
			hide(&space->history, *entry, mapping->since_ns);
		else
			free((char *)entry->mapping.path);
	}
	space->entries.count = kept;
	drop_first(&space->entries, kept == MAPPING_LIMIT);

	struct entry entry = { .mapping = *mapping, .number = ++space->last_number };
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

static bool holds(const struct entry *entry, uint64_t address, uint64_t time_ns)
{
	return address - entry->mapping.start < entry->mapping.size &&
	       entry->mapping.since_ns <= time_ns;
}

static struct entry *find_entry(struct address_space *space, uint64_t address, uint64_t time_ns)
{
	struct entry *found = NULL;
	for (size_t i = space->entries.count; !found && i-- > 0;)
		if (holds(&space->entries.items[i], address, time_ns))
			found = &space->entries.items[i];
	for (size_t i = space->history.count;
	     i-- > 0 && space->history.items[i].hidden_ns > time_ns;) {
		struct entry *entry = &space->history.items[i];
		if (holds(entry, address, time_ns) && (!found || entry->number > found->number))
			found = entry;
	}
	return found;
}

static struct location *search(struct address_space *space, struct module_set *modules,
			       uint64_t address, uint64_t time_ns)
{
	struct entry *entry = find_entry(space, address, time_ns);
	if (!entry)
		return NULL;
	if (!mapping_has_file(&entry->mapping))
		return module_set_name(modules, &NAMED_FRAME(FRAME_GENERATED));
	entry->module = entry->module ?: module_set_open(modules, &entry->mapping);
	return module_locate(entry->module, &entry->mapping, address);
}

static COLD void change_modules(struct address_space *space, const struct module_set *modules)
{
	vector_foreach(entry, &space->entries)
		entry->module = NULL;
	vector_foreach(entry, &space->history)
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
