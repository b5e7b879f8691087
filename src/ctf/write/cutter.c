#include "ctf/write/cutter.h"

#include "base/os/files.h"
#include "ctf/read/stream.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

/* Bounds the memory, with a cutter for each of a thousand streams. */
#define PACKET_BYTES (64 << 10)

#define OWNER(type, member, pointer) ((type *)((char *)(pointer)-offsetof(type, member)))

/** Where each number lies in a packet's header and context. An absent one has the size 0. */
struct head_layout {
	struct {
		uint32_t offset, size;
	} roles[CTF_ROLE_COUNT];
	uint32_t size;
};

struct ctf_cutter {
	const struct stream *stream;
	struct head_layout layout;
	char *path;
	uint64_t id, first_cycles, last_cycles;

	struct text packet;			 /* empty while none is open */
	const struct stream_file *original_file; /* the file of the packet being copied from */
	uint64_t original_offset;
	uint64_t cycles;     /* of the last event or packet's edge */
	uint64_t end_cycles; /* of the open packet, unless an event is later */
	uint64_t spare_bits; /* in its last byte */
	uint64_t sequence, discarded;
	struct error *error;
};

uint64_t ctf_clock_cycles_at(const struct ctf_clock *clock, int64_t time_ns)
{
	uint64_t low = 0, high = INT64_MAX;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		int64_t middle_ns = ctf_clock_time_ns(clock, middle);
		bool has_wrapped = middle_ns < ctf_clock_time_ns(clock, low);
		if (middle_ns < time_ns && !has_wrapped)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_movable(const struct ctf_field *field)
{
	if (!field)
		return true;
	bool is_sound = field->alignment <= 8 && !(field->roles & CTF_ROLE_BIT(CTF_ROLE_CLOCK));
	for (uint32_t i = 0; is_sound && i < field->member_count; i++)
		is_sound = is_movable(&field->members[i]);
	return is_sound;
}

static bool lay_out(struct head_layout *layout, const struct ctf_field *scope)
{
	for (uint32_t i = 0; scope && i < scope->member_count; i++) {
		const struct ctf_field *field = &scope->members[i];
		const struct ctf_field *unit = field->kind == CTF_ARRAY ? field->members : field;
		if (field->extent != CTF_FIXED || unit->kind != CTF_INTEGER || unit->length % 8 ||
		    unit->alignment > 8 || unit->byte_order != CTF_LITTLE_ENDIAN ||
		    field->length > CTF_USUAL_HEAD_BYTES)
			return false;
		uint32_t size = unit->length / 8 * (unit == field ? 1 : field->length);
		for (enum ctf_role role = 0; role < CTF_ROLE_COUNT; role++)
			if (field->roles & CTF_ROLE_BIT(role)) {
				layout->roles[role].offset = layout->size;
				layout->roles[role].size = size;
			}
		layout->size += size;
	}
	return true;
}

static bool find_layout(struct ctf_metadata *metadata, struct ctf_stream_class *class,
			struct head_layout *layout)
{
	*layout = (struct head_layout){ 0 };
	const struct ctf_lttng_header *header = &ctf_plan_stream(metadata, class)->lttng_header;
	return class->clock && header->short_bits && header->short_bits % 8 == 0 &&
	       header->alignment_mask == 7 && lay_out(layout, metadata->packet_header) &&
	       lay_out(layout, class->scopes[CTF_PACKET_CONTEXT]) &&
	       layout->roles[CTF_ROLE_BEGIN].size == 8 && layout->roles[CTF_ROLE_END].size == 8 &&
	       layout->roles[CTF_ROLE_PACKET_BITS].size >= 4;
}

struct error *ctf_cutter_check(const struct ctf_trace *trace)
{
	struct ctf_metadata *metadata = OWNER(struct trace, public, trace)->metadata;
	bool is_sound = true;
	vector_foreach(class, &metadata->stream_classes) {
		is_sound &= find_layout(metadata, *class, &(struct head_layout){ 0 }) &&
			    is_movable((*class)->scopes[CTF_COMMON_CONTEXT]);
		vector_foreach(event, &(*class)->events)
			is_sound &= is_movable((*event)->scopes[CTF_SPECIFIC_CONTEXT]) &&
				    is_movable((*event)->scopes[CTF_PAYLOAD]);
	}
	return is_sound ? NULL
			: error_new(ERROR_FAILED,
				    "%s cannot be cut: it is not laid out as by Tracelight, or by "
				    "LTTng on x86",
				    trace->path);
}

const char *ctf_trace_metadata_path(const struct ctf_trace *trace)
{
	return OWNER(struct trace, public, trace)->metadata_path;
}

struct ctf_cutter *ctf_cutter_new(const struct ctf_stream *stream, uint64_t id, const char *path,
				  int64_t begin_ns, int64_t end_ns)
{
	const struct ctf_clock *clock = stream->class->clock;
	struct ctf_cutter *cutter = NEW(struct ctf_cutter);
	*cutter = (struct ctf_cutter){ .stream = OWNER(struct stream, public, stream),
				       .path = xstrdup(path),
				       .id = id,
				       .first_cycles = ctf_clock_cycles_at(clock, begin_ns),
				       .last_cycles = ctf_clock_cycles_at(clock, end_ns) };
	find_layout(cutter->stream->trace->metadata, (struct ctf_stream_class *)stream->class,
		    &cutter->layout);
	return cutter;
}

void ctf_cutter_free(struct ctf_cutter *cutter)
{
	text_fini(&cutter->packet);
	error_free(cutter->error);
	free(cutter->path);
	free(cutter);
}

static uint64_t within_range(const struct ctf_cutter *cutter, uint64_t cycles)
{
	return MAX(cutter->first_cycles, MIN(cycles, cutter->last_cycles));
}

static void set_role(struct ctf_cutter *cutter, enum ctf_role role, uint64_t value)
{
	memcpy(cutter->packet.bytes + cutter->layout.roles[role].offset,
	       &(uint64_t){ htole64(value) }, MIN(cutter->layout.roles[role].size, sizeof(value)));
}

static void close_packet(struct ctf_cutter *cutter, uint64_t end_cycles)
{
	struct text *packet = &cutter->packet;
	if (!packet->length)
		return;
	cutter->cycles = MAX(cutter->cycles, end_cycles);
	set_role(cutter, CTF_ROLE_END, cutter->cycles);
	set_role(cutter, CTF_ROLE_CONTENT_BITS, 8 * packet->length - cutter->spare_bits);
	set_role(cutter, CTF_ROLE_PACKET_BITS, 8 * packet->length);

	AUTO_CLOSE int fd = private_open(AT_FDCWD, cutter->path, O_WRONLY | O_CREAT | O_APPEND);
	if (fd < 0 || !write_all(fd, packet->bytes, packet->length))
		cutter->error =
			error_first(cutter->error, error_os(errno, "writing %s", cutter->path));
	packet->length = cutter->spare_bits = 0;
}

/* The new packet's header and context are copied from the packet that `original` is in. */
static void open_packet(struct ctf_cutter *cutter, const struct stream *original, uint64_t cycles)
{
	AUTO_FINI(ctf_window) head = { 0 };
	cutter->error =
		cutter->error
			?: ctf_window_load(&head, original->file->source, original->packet.offset,
					   cutter->layout.size, &original->window);
	if (cutter->error)
		return;
	text_append(&cutter->packet, head.bytes, cutter->layout.size);
	cutter->original_file = original->file;
	cutter->original_offset = original->packet.offset;
	cutter->cycles = MAX(cutter->cycles, within_range(cutter, cycles));
	cutter->end_cycles = within_range(cutter, original->packet.end_cycles);
	set_role(cutter, CTF_ROLE_STREAM_ID, cutter->id);
	set_role(cutter, CTF_ROLE_BEGIN, cutter->cycles);
	set_role(cutter, CTF_ROLE_SEQUENCE, cutter->sequence++);
	set_role(cutter, CTF_ROLE_DISCARDED, cutter->discarded);
}

static void put_header(struct ctf_cutter *cutter, uint64_t id, uint64_t cycles)
{
	const struct ctf_lttng_header *header = &cutter->stream->plans->lttng_header;
	bool is_short = id < header->id_mask && cycles - cutter->cycles <= header->time_mask;
	uint8_t bytes[32] = { 0 };
	uint64_t word = is_short ? id | (cycles & header->time_mask) << header->time_shift
				 : header->id_mask;
	memcpy(bytes, &(uint64_t){ htole64(word) }, sizeof(uint64_t));
	if (!is_short) {
		memcpy(bytes + header->long_id_offset, &(uint32_t){ htole32(id) },
		       sizeof(uint32_t));
		memcpy(bytes + header->long_time_offset, &(uint64_t){ htole64(cycles) },
		       sizeof(uint64_t));
	}
	text_append(&cutter->packet, bytes,
		    (is_short ? header->short_bits : header->long_bits) / 8);
	cutter->cycles = cycles;
}

void ctf_cutter_add(struct ctf_cutter *cutter, const struct ctf_event *event)
{
	const struct stream *from = OWNER(struct stream, public, event->stream);
	uint64_t cycles = within_range(cutter, event->cycles);
	if (from->file != cutter->original_file || from->packet.offset != cutter->original_offset)
		close_packet(cutter, MIN(cutter->end_cycles, cycles));
	if (cutter->packet.length >= PACKET_BYTES)
		close_packet(cutter, cutter->cycles);
	if (!cutter->packet.length)
		open_packet(cutter, from, MIN(from->packet.cycles, cycles));
	if (cutter->error)
		return;
	put_header(cutter, event->class->id, cycles);
	text_append(&cutter->packet, ctf_byte_at(&from->decoder, from->body_bit),
		    (from->decoder.at - from->body_bit + 7) / 8);
	cutter->spare_bits = -from->decoder.at % 8;
}

/* Readers date a loss from the end of the previous packet, so an empty one marks its start. */
bool ctf_cutter_add_loss(struct ctf_cutter *cutter, const struct ctf_notice *loss)
{
	const struct stream *stream = cutter->stream;
	bool is_counted = loss->kind == CTF_LOST_EVENTS && loss->count;
	if (!cutter->layout.roles[is_counted ? CTF_ROLE_DISCARDED : CTF_ROLE_SEQUENCE].size)
		return false;
	uint64_t since = within_range(cutter, ctf_clock_cycles_at(stream->clock, loss->begin_ns));
	uint64_t until = ctf_clock_cycles_at(stream->clock, loss->end_ns);
	close_packet(cutter, MIN(cutter->end_cycles, since));
	open_packet(cutter, stream, since);
	close_packet(cutter, since);
	if (is_counted)
		cutter->discarded += loss->count;
	else
		cutter->sequence += MAX(loss->count, 1);
	open_packet(cutter, stream, MIN(stream->packet.cycles, until));
	return true;
}

struct error *ctf_cutter_finish(struct ctf_cutter *cutter)
{
	close_packet(cutter, cutter->end_cycles);
	return TAKE(cutter->error);
}
