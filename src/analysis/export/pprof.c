#include "analysis/export/pprof.h"

#include "analysis/export/protobuf.h"
#include "base/hash.h"

#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

/* The numbers of the fields that we write, from pprof's profile.proto. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,

	VALUE_TYPE = 1,
	VALUE_UNIT = 2,
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,

	ANY_ID = 1,
	MAPPING_FILENAME = 5,
	MAPPING_HAS_FUNCTIONS = 7, /* then files, lines and inlined frames */
	MAPPING_HAS_INLINED = 10,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_NAME = 2,
	FUNCTION_FILENAME = 4,
};

/* Each map gives the id, from 1, of a part that has been written. Parts may come in any order. */
struct profile {
	struct sink *sink;
	z_stream zip;
	struct map strings;
	struct id_map mappings, functions, locations;
};

static void compress_bytes(struct profile *profile, const struct text *bytes, int flush)
{
	z_stream *zip = &profile->zip;
	zip->next_in = (Bytef *)bytes->bytes;
	zip->avail_in = bytes->length;
	do {
		zip->next_out = (Bytef *)sink_room(profile->sink);
		zip->avail_out = SINK_ROOM;
		deflate(zip, flush);
		sink_commit(profile->sink, (char *)zip->next_out);
	} while (!zip->avail_out);
}

static void write_message(struct profile *profile, unsigned field, const struct text *message)
{
	AUTO_TEXT struct text out = { 0 };
	size_t opened = proto_open(&out, field);
	text_append(&out, message->bytes, message->length);
	proto_close(&out, opened);
	compress_bytes(profile, &out, Z_NO_FLUSH);
}

/* Positions in the table count from 0. */
static uint64_t string_index(struct profile *profile, const char *string)
{
	uintptr_t id = (uintptr_t)map_get(&profile->strings, string, strlen(string) + 1);
	if (id)
		return id - 1;
	map_put(&profile->strings, string, strlen(string) + 1,
		(void *)(profile->strings.count + 1));
	AUTO_TEXT struct text out = { 0 };
	proto_put_string(&out, PROFILE_STRING, string);
	compress_bytes(profile, &out, Z_NO_FLUSH);
	return profile->strings.count - 1;
}

/* If the key is new, begin its message. */
static bool is_known(struct id_map *ids, uint64_t key, uint64_t *id, struct text *message)
{
	if ((*id = (uintptr_t)id_map_get(ids, key)))
		return true;
	*id = ids->count + 1;
	id_map_put(ids, key, (void *)*id);
	proto_put_number(message, ANY_ID, *id);
	return false;
}

static uint64_t mapping_id(struct profile *profile, const char *binary)
{
	AUTO_TEXT struct text out = { 0 };
	uint64_t id;
	if (is_known(&profile->mappings, hash_add_text(0, binary), &id, &out))
		return id;
	proto_put_number(&out, MAPPING_FILENAME, string_index(profile, binary));
	// These tell pprof not to look for the binary.
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		proto_put_number(&out, field, true);
	write_message(profile, PROFILE_MAPPING, &out);
	return id;
}

static uint64_t function_id(struct profile *profile, const struct frame *frame)
{
	AUTO_TEXT struct text out = { 0 };
	uint64_t id, key = hash_add_text(hash_add_text(0, frame->function), frame->file);
	if (is_known(&profile->functions, key, &id, &out))
		return id;
	proto_put_number(&out, FUNCTION_NAME, string_index(profile, frame->function));
	proto_put_number(&out, FUNCTION_FILENAME, string_index(profile, frame->file));
	write_message(profile, PROFILE_FUNCTION, &out);
	return id;
}

/* Equal frames need not be one object: the store makes a copy for each stack. */
static uint64_t hash_add_frame(uint64_t hash, const struct frame *frame)
{
	hash = hash_add_text(hash_add_text(hash, frame->function), frame->file);
	return hash_add(hash_add(hash_add_text(hash, frame->binary), frame->offset), frame->line);
}

/* One address: the frames from `first` up to `end`, each inlined into the next. */
static uint64_t location_id(struct profile *profile, const struct stack *first,
			    const struct stack *end)
{
	AUTO_TEXT struct text out = { 0 };
	uint64_t id, key = 0;
	for (const struct stack *stack = first; stack != end; stack = stack->caller)
		key = hash_add_frame(key, stack->frame);
	if (is_known(&profile->locations, key, &id, &out))
		return id;
	if (*first->frame->binary)
		proto_put_number(&out, LOCATION_MAPPING, mapping_id(profile, first->frame->binary));
	proto_put_number(&out, LOCATION_ADDRESS, first->frame->offset);
	for (const struct stack *stack = first; stack != end; stack = stack->caller) {
		size_t opened = proto_open(&out, LOCATION_LINE);
		proto_put_number(&out, LINE_FUNCTION, function_id(profile, stack->frame));
		proto_put_number(&out, LINE_NUMBER, stack->frame->line);
		proto_close(&out, opened);
	}
	write_message(profile, PROFILE_LOCATION, &out);
	return id;
}

static void write_sample(struct profile *profile, const struct cpu_stack *row)
{
	AUTO_TEXT struct text out = { 0 };
	for (const struct stack *first = row->stack, *last; first; first = last->caller) {
		for (last = first; last->frame->is_inlined && last->caller;)
			last = last->caller;
		proto_put_number(&out, SAMPLE_LOCATION, location_id(profile, first, last->caller));
	}
	proto_put_number(&out, SAMPLE_VALUE, row->share.samples);
	proto_put_number(&out, SAMPLE_VALUE, row->share.time_ns);
	write_message(profile, PROFILE_SAMPLE, &out);
}

static void write_value_type(struct profile *profile, unsigned field, const char *type,
			     const char *unit)
{
	AUTO_TEXT struct text out = { 0 };
	proto_put_number(&out, VALUE_TYPE, string_index(profile, type));
	proto_put_number(&out, VALUE_UNIT, string_index(profile, unit));
	write_message(profile, field, &out);
}

void pprof_write(struct sink *sink, const struct cpu_report *report, int64_t begin_ns,
		 int64_t end_ns)
{
	struct profile profile = { .sink = sink };
	if (deflateInit2(&profile.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		abort(); // out of memory
	string_index(&profile, "");
	write_value_type(&profile, PROFILE_SAMPLE_TYPE, "samples", "count");
	write_value_type(&profile, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
	write_value_type(&profile, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	vector_foreach(row, &report->stacks)
		write_sample(&profile, *row);

	AUTO_TEXT struct text rest = { 0 };
	proto_put_number(&rest, PROFILE_TIME, begin_ns);
	proto_put_number(&rest, PROFILE_DURATION, elapsed_ns(begin_ns, end_ns));
	proto_put_number(&rest, PROFILE_PERIOD,
			 report->all.samples ? report->shortest_period_ns : 0);
	compress_bytes(&profile, &rest, Z_FINISH);
	deflateEnd(&profile.zip);
	map_fini(&profile.strings);
	id_map_fini(&profile.mappings);
	id_map_fini(&profile.functions);
	id_map_fini(&profile.locations);
}
