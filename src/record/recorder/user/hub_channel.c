#include "record/recorder/user/hub_channel.h"

#include "base/format/units.h"
#include "inprocess/filter/filter.h"
#include "record/recorder/user/catalog_read.h"
#include "record/recorder/user/heartbeat.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The channels whose slots the kernel is to mark if this thread dies. */
static struct hub_channel *held;

static struct hub_slot *slot_of(const struct hub_channel *channel)
{
	return &channel->link->hub->slots[channel->slot];
}

/* Replaces the C library's list, which is for robust mutexes; we have none. */
static void tell_kernel_what_is_held(void)
{
	static struct robust_list_head head = {
		.futex_offset = offsetof(struct hub_slot, recorder) -
				offsetof(struct hub_slot, robust_link),
	};
	struct robust_list *next = &head.list;
	for (const struct hub_channel *channel = held; channel; channel = channel->next_held) {
		slot_of(channel)->robust_link = (uintptr_t)next;
		next = (struct robust_list *)&slot_of(channel)->robust_link;
	}
	head.list.next = next;
	syscall(SYS_set_robust_list, &head, sizeof(head));
}

static void hold(struct hub_channel *channel)
{
	slot_of(channel)->recorder = gettid();
	channel->next_held = held;
	held = channel;
	tell_kernel_what_is_held();
}

void hub_channel_abandon(struct hub_channel *channel)
{
	for (struct hub_channel **entry = &held; *entry; entry = &(*entry)->next_held) {
		if (*entry == channel) {
			*entry = channel->next_held;
			tell_kernel_what_is_held();
			break;
		}
	}
	munmap(channel->file, channel->size);
	close(channel->fd);
	vector_fini(&channel->rings);
	vector_fini(&channel->rules);
	vector_fini(&channel->tracker);
	free(channel);
}

static void list_bank(struct hub_channel *channel, const struct tier *tier, uint32_t tier_number,
		      enum bank_kind kind)
{
	uint8_t *file = (uint8_t *)channel->file;
	const struct bank *bank = &tier->banks[kind];
	uint32_t flags = channel->settings.flags;
	uint64_t places = bank_places(tier, kind, flags & CHANNEL_OVERWRITES);
	for (uint32_t i = 0; i < bank->count; i++) {
		struct ring_reader reader = ring_reader_over(
			(struct ring *)(file + tier->headers) + bank->first + i,
			file + bank->offset + i * shape_ring_size(bank->shape), bank->shape);
		reader.places = places ? (struct ring_places *)(file + places) + i : NULL;
		reader.frees_memory =
			flags & CHANNEL_FREES_DRAINED && !(flags & CHANNEL_OVERWRITES);
		vector_push(&channel->rings,
			    (struct channel_ring){ reader, kind, tier_number,
						   i % channel->settings.geometry.cpu_count });
	}
}

static void list_rings(struct hub_channel *channel)
{
	struct tier tier = { 0 };
	for (uint32_t number = 0; geometry_next_tier(&channel->settings.geometry, &tier);
	     number++) {
		list_bank(channel, &tier, number, BANK_CPU_RINGS);
		list_bank(channel, &tier, number, BANK_LOCKED_RINGS);
		list_bank(channel, &tier, number, BANK_SPARES);
	}
}

static struct hub_path path_of(const struct hub_channel *channel)
{
	return channel_path(channel->link->path.text, channel->generation);
}

static void *allocate(struct hub_channel *channel, size_t size, uint32_t *offset)
{
	*offset = region_allocate(hub_channel_view(channel), size);
	return *offset ? (char *)channel->file + *offset : NULL;
}

static struct error *no_room(const struct hub_channel *channel)
{
	return error_new(ERROR_FAILED, "no room in %s, which holds up to %s of rules and filters",
			 path_of(channel).text,
			 format_size(channel->settings.geometry.region_size).text);
}

/* A slot whose file has gone holds nothing worth recovering. */
static bool take_slot(struct hub_channel *channel)
{
	for (channel->slot = 0; channel->slot < HUB_CHANNELS; channel->slot++) {
		struct hub_slot *slot = slot_of(channel);
		uint64_t revision = __atomic_load_n(&slot->revision, __ATOMIC_RELAXED);
		if ((!revision ||
		     access(channel_path(channel->link->path.text, REVISION_GENERATION(revision))
				    .text,
			    F_OK) < 0) &&
		    __atomic_compare_exchange_n(&slot->revision, &revision,
						(uint64_t)channel->generation << 32, false,
						__ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
			__atomic_store_n(&slot->lost, 0, __ATOMIC_RELAXED);
			__atomic_store_n(&slot->is_dozing, false, __ATOMIC_RELAXED);
			return true;
		}
	}
	return false;
}

static bool back_headers(const struct hub_channel *channel)
{
	for (struct tier tier = { 0 }; geometry_next_tier(&channel->settings.geometry, &tier);)
		if (fallocate(channel->fd, 0, tier.headers,
			      tier.banks[BANK_SPARES].offset - tier.headers) < 0)
			return false;
	return true;
}

static struct error *prepare(struct hub_channel *channel, const struct text *label)
{
	struct hub_link *link = channel->link;
	if (flock(channel->fd, LOCK_EX | LOCK_NB) < 0 || !back_headers(channel))
		return error_os(errno, "allocating memory for %s", path_of(channel).text);
	if (channel->settings.flags & CHANNEL_BLOCKS_BY_DEFAULT && !link->heartbeat)
		TRY(heartbeat_start(&link->hub->heartbeat, &link->heartbeat));
	list_rings(channel);
	channel->file->settings = channel->settings;
	void *place = allocate(channel, label->length, &channel->file->label);
	if (!place)
		return no_room(channel);
	memcpy(place, label->bytes, label->length);
	channel->file->label_size = label->length;
	if (!take_slot(channel))
		return error_new(
			ERROR_FAILED,
			"a user can have at most %d channels of tracepoints at once, counting those that await recovery",
			HUB_CHANNELS);
	return NULL;
}

struct error *hub_channel_open(struct hub_link *link, const struct channel_settings *settings,
			       const struct text *label, struct hub_channel **out)
{
	AUTO_FREE struct hub_channel *channel = NEW(struct hub_channel);
	*channel = (struct hub_channel){ .link = link,
					 .generation = arc4random() | 1,
					 .settings = *settings,
					 .size = geometry_file_size(&settings->geometry) };
	TRY(hub_link_create_file(link, path_of(channel).text, channel->size, &channel->fd,
				 (void **)&channel->file));
	struct error *err = prepare(channel, label);
	if (err) {
		unlink(path_of(channel).text);
		hub_channel_abandon(TAKE(channel));
		return err;
	}
	hold(channel);
	hub_channel_set_flags(channel);
	*out = TAKE(channel);
	return NULL;
}

struct error *hub_channel_adopt(struct hub_link *link, int slot, struct hub_channel **out)
{
	struct hub_channel found = { .link = link,
				     .slot = slot,
				     .generation =
					     REVISION_GENERATION(link->hub->slots[slot].revision) };
	AUTO_CLOSE int fd = found.generation ? open(path_of(&found).text,
						    O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
					     : -1;
	struct stat file;
	*out = NULL;
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &file) < 0 || !file.st_nlink ||
	    file.st_uid != link->owner)
		return NULL;
	if (pread(fd, &found.settings, sizeof(found.settings),
		  offsetof(struct channel_file, settings)) < 0 ||
	    !geometry_is_valid(&found.settings.geometry) ||
	    (size_t)file.st_size < geometry_file_size(&found.settings.geometry))
		return error_new(ERROR_CORRUPT, "%s is damaged; removing it frees its channel",
				 path_of(&found).text);

	found.size = geometry_file_size(&found.settings.geometry);
	found.file = mmap(NULL, found.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (found.file == MAP_FAILED)
		return error_os(errno, "mapping %s", path_of(&found).text);
	found.fd = TAKE_FD(fd);
	list_rings(&found);
	*out = memcpy(NEW(struct hub_channel), &found, sizeof(found));
	return NULL;
}

void hub_channel_set_flags(struct hub_channel *channel)
{
	struct hub *hub = channel->link->hub;
	AUTO_VECTOR class_id_vector ids = { 0 };
	catalog_list(hub, &ids);
	vector_foreach(id, &ids) {
		struct class_summary class;
		if (catalog_summarize(hub, *id, &class))
			class_flags_set(&class.entry->flags, channel->slot,
					channel_verdict(hub_channel_view(channel), class.name,
							class.level));
	}
}

/* See apply_rules() for the programs' half of this. */
static void announce_rules(struct hub_channel *channel, bool is_active)
{
	__atomic_store_n(&channel->file->is_active, is_active, __ATOMIC_RELAXED);
	__atomic_fetch_add(&channel->file->rule_changes, 1, __ATOMIC_SEQ_CST);
	hub_channel_set_flags(channel);
}

/* Programs may keep the file mapped for long, so its memory is taken back from under them. */
static void free_rings(const struct hub_channel *channel)
{
	for (struct tier tier = { 0 }; geometry_next_tier(&channel->settings.geometry, &tier);)
		for (const struct bank *bank = tier.banks; bank < tier.banks + BANK_KINDS; bank++)
			fallocate(channel->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				  bank->offset, bank->count * shape_ring_size(bank->shape));
}

void hub_channel_close(struct hub_channel *channel)
{
	struct hub_link *link = channel->link;
	struct hub_slot *slot = slot_of(channel);
	struct hub_path path = path_of(channel);
	uint64_t revision = __atomic_load_n(&slot->revision, __ATOMIC_RELAXED);
	bool is_still_ours = REVISION_GENERATION(revision) == channel->generation;
	if (is_still_ours)
		announce_rules(channel, false);

	if (!link->private_folder)
		free_rings(channel);
	hub_channel_abandon(channel);
	if (is_still_ours) {
		__atomic_store_n(&slot->recorder, 0, __ATOMIC_RELAXED);
		__atomic_compare_exchange_n(&slot->revision, &revision, 0, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED);
	}
	unlink(path.text);
}

static struct error *add_rule(struct hub_channel *channel, const struct rule *rule)
{
	uint32_t filter_offset = 0, offset;
	if (rule->filter) {
		AUTO_FREE struct filter *filter = NEW(struct filter);
		TRY(filter_compile(rule->filter, filter));
		void *place = allocate(channel, sizeof(*filter), &filter_offset);
		if (!place)
			return no_room(channel);
		memcpy(place, filter, sizeof(*filter));
	}

	AUTO_TEXT struct text patterns = { 0 };
	text_append(&patterns, rule->pattern, strlen(rule->pattern) + 1);
	vector_foreach(exclusion, &rule->exclusions)
		text_append(&patterns, *exclusion, strlen(*exclusion) + 1);
	struct channel_rule *shared = allocate(channel, sizeof(*shared) + patterns.length, &offset);
	if (!shared)
		return no_room(channel);
	*shared = (struct channel_rule){
		.lowest_level = rule->level_match == LEVEL_ONLY ? rule->level : INT32_MIN,
		.highest_level = rule->level_match == LEVEL_ANY ? INT32_MAX : rule->level,
		.filter = filter_offset,
		.patterns_size = patterns.length,
	};
	memcpy(shared->patterns, patterns.bytes, patterns.length);
	__atomic_store_n(channel->rules.count
				 ? &channel->rules.items[channel->rules.count - 1]->next
				 : &channel->file->first_rule,
			 offset, __ATOMIC_RELEASE);
	vector_push(&channel->rules, shared);
	return NULL;
}

static struct error *publish_tracker(struct hub_channel *channel,
				     const struct session_config *session)
{
	static const enum tracked_id by_kind[] = { [TRACKER_PID] = TRACKED_VPID,
						   [TRACKER_UID] = TRACKED_VUID,
						   [TRACKER_GID] = TRACKED_VGID };
	// These are laid out as a struct channel_tracker.
	AUTO_VECTOR __typeof__(channel->tracker) words = { 0 };
	vector_push(&words, session->scope == SCOPE_PROCESS ? 1U << TRACKER_ANCESTOR : 0);
	vector_push(&words, 0);
	if (session->scope == SCOPE_PROCESS) {
		vector_push(&words, TRACKER_ANCESTOR);
		vector_push(&words, channel->link->own_pid);
	}
	if (channel->link->pid_namespace) {
		words.items[0] |= 1U << TRACKER_PID_NAMESPACE;
		vector_push(&words, TRACKER_PID_NAMESPACE);
		vector_push(&words, channel->link->pid_namespace);
	}
	for (uint32_t kind = 0; kind < ARRAY_SIZE(by_kind); kind++) {
		const struct tracker *tracker = &session->trackers[DOMAIN_USER][by_kind[kind]];
		words.items[0] |= (uint32_t)tracker->is_limited << kind;
		vector_foreach(id, &tracker->ids) {
			vector_push(&words, kind);
			vector_push(&words, *id);
		}
	}
	words.items[1] = words.count / 2 - 1;

	size_t size = words.count * sizeof(*words.items);
	if (channel->tracker.count ? words.count == channel->tracker.count &&
					     memcmp(words.items, channel->tracker.items, size) == 0
				   : !words.items[0])
		return NULL;
	uint32_t offset;
	void *place = allocate(channel, size, &offset);
	if (!place)
		return no_room(channel);
	memcpy(place, words.items, size);
	__atomic_store_n(&channel->file->tracker, words.items[0] ? offset : 0, __ATOMIC_RELEASE);
	__atomic_store_n(&slot_of(channel)->revision,
			 (uint64_t)channel->generation << 32 | ++channel->tracker_changes,
			 __ATOMIC_SEQ_CST);
	vector_fini(&channel->tracker);
	channel->tracker = words;
	words.items = NULL;
	return NULL;
}

struct error *hub_channel_update(struct hub_channel *channel, const struct session_config *session,
				 const struct channel *config, bool is_active)
{
	// After an error the caller takes its new rules back, perhaps some that were published.
	while (channel->rules.count > config->rules.count)
		channel->rules.items[--channel->rules.count]->is_enabled = false;

	struct error *err = publish_tracker(channel, session);
	while (!err && channel->rules.count < config->rules.count)
		err = add_rule(channel, &config->rules.items[channel->rules.count]);
	bool has_changed = is_active != channel->file->is_active;
	for (size_t i = 0; i < channel->rules.count && !err; i++)
		has_changed |=
			__atomic_exchange_n(&channel->rules.items[i]->is_enabled,
					    config->rules.items[i].is_enabled,
					    __ATOMIC_RELAXED) != config->rules.items[i].is_enabled;
	if (has_changed && (!err || !is_active))
		announce_rules(channel, is_active);
	return err;
}
