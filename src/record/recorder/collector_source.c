/*
 * An instrument's collector as the source of one channel. The collector runs in the recorder, and
 * what it emits is encoded into private rings, so that snapshots work as for any other channel. The
 * recorder is their writer as well as their reader, so it empties a full one and loses nothing.
 */
#include "inprocess/ring/plain_writer.h"
#include "record/collectors/collector.h"
#include "record/kernel/machine.h"
#include "record/recorder/user/inbox.h"
#include "record/recorder/user/user_source.h"

#include <errno.h>

#define CLASS_LIMIT 1024

struct collector_source {
	struct source source;
	struct collector_host host;
	const struct collection_operations *collection;
	const char *bias;
	void *state;
	struct inbox *inbox; /* may be NULL */
	bool is_open, is_running, is_left_out, has_last_poll, is_dumping;
	uint32_t pid_namespace;
	size_t prefix_size;
	struct arena *arena;
	VECTOR(struct event_type) types;
	struct text body;
	uint32_t cpu_count;
	struct plain_writer *rings; /* one for each CPU */
};

static struct collector_source *source_of(struct collector_host *host)
{
	return (struct collector_source *)((char *)host - offsetof(struct collector_source, host));
}

static bool describe(void *owner, struct arena *arena, uint32_t class_id, struct event_type *type)
{
	const struct collector_source *self = owner;
	(void)arena;
	*type = self->types.items[class_id - RECORD_FIRST_CLASS];
	return true;
}

static bool is_piece(const struct schema_field *field)
{
	return field->shape != SCHEMA_INTEGER && field->shape != SCHEMA_FLOAT;
}

static uint32_t declare(struct collector_host *host, const struct schema_event *event)
{
	struct collector_source *self = source_of(host);
	struct event_type_builder builder = event_type_begin(
		self->arena, arena_strdup(self->arena, event->name), event->field_count);
	for (size_t i = 0; i < event->field_count; i++) {
		const struct schema_field *field = &event->fields[i];
		event_type_add(&builder, *field,
			       (struct field_place){ builder.type.slots_size, is_piece(field) });
		builder.type.slots_size += is_piece(field) ? sizeof(uint32_t) : field->size;
	}
	vector_push(&self->types, builder.type);
	drain_declare(self->source.drain, RECORD_FIRST_CLASS + self->types.count - 1);
	return self->types.count - 1;
}

static uint32_t piece_size(const struct schema_field *field, const struct collected_value *value)
{
	if (field->shape == SCHEMA_STRING)
		return strlen(value->text);
	return field->size * (field->shape == SCHEMA_ARRAY ? field->count : value[-1].number);
}

static void encode(struct collector_source *self, const struct schema_event *event,
		   const struct collected_value *values)
{
	struct text *body = &self->body;
	body->length = 0;
	text_append(body, (char[CALLER_SIZE]){ 0 }, self->prefix_size);
	for (size_t i = 0; i < event->field_count; i++) {
		const struct schema_field *field = &event->fields[i];
		if (is_piece(field))
			text_append(body, &(uint32_t){ piece_size(field, &values[i]) },
				    sizeof(uint32_t));
		else
			text_append(body, &values[i].number, field->size);
	}
	for (size_t i = 0; i < event->field_count; i++)
		if (is_piece(&event->fields[i]) && piece_size(&event->fields[i], &values[i]))
			text_append(body, values[i].elements,
				    piece_size(&event->fields[i], &values[i]));
}

static void emit(struct collector_host *host, uint32_t class_index,
		 const struct collected_origin *origin, const struct collected_value *values)
{
	struct collector_source *self = source_of(host);
	union {
		uint8_t bytes[IDENTITY_BYTES_LIMIT];
		struct identity writer;
	} identity = { 0 };
	identity.writer.pid = origin->pid;
	identity.writer.tid = origin->tid;
	identity.writer.namespaces[IDENTITY_PID_NAMESPACE] =
		origin->pid_namespace ?: self->pid_namespace;
	memcpy(identity.writer.name, origin->name, sizeof(origin->name));

	encode(self, &self->types.items[class_index].schema, values);
	struct raw_event event = { .class_id = RECORD_FIRST_CLASS + class_index,
				   .cpu = origin->cpu % self->cpu_count,
				   .time = origin->time_ns,
				   .identity = identity.bytes,
				   .body = (const uint8_t *)self->body.bytes,
				   .body_size = self->body.length };
	struct record header = { sizeof(header) + event.body_size, event.class_id, event.time };
	if (self->is_dumping)
		drain_inject(self->source.drain, &event);
	else if (plain_writer_write(&self->rings[event.cpu], &identity.writer, header,
				    event.body) &&
		 !self->source.channel->overwrites)
		drain_pass(self->source.drain, false);
}

static void lose(struct collector_host *host, uint32_t cpu, uint64_t count)
{
	struct collector_source *self = source_of(host);
	plain_writer_lose(&self->rings[cpu % self->cpu_count], count);
}

static PRINTF_LIKE(2, 3) void warn(struct collector_host *host, const char *format, ...)
{
	AUTO_FREE char *warning = FORMAT_VARARGS(format);
	folder_warn(source_of(host)->source.folder, "%s", warning);
}

static PRINTF_LIKE(4, 5) void miss(struct collector_host *host, pid_t pid, const char *program,
				   const char *format, ...)
{
	AUTO_FREE char *reason = FORMAT_VARARGS(format);
	folder_miss(source_of(host)->source.folder, instrument_source(host->instrument), pid,
		    program, "%s", reason);
}

static struct error *start(struct source *source, pid_t pid)
{
	struct collector_source *self = (struct collector_source *)source;
	const struct channel *channel = source->channel;
	AUTO(error_free)
	struct error *err =
		self->collection->start ? self->collection->start(self->state, pid) : NULL;
	self->is_running = !err;
	self->is_left_out = err;
	if (err && !channel->is_implied)
		return error_wrap(TAKE(err), "%s", channel->instrument->id);
	if (err)
		source_leave_out(source->session, source->folder, channel, err);
	return NULL;
}

static void cover(struct source *source, struct arena *arena, struct coverage_period *period)
{
	const struct collector_source *self = (struct collector_source *)source;
	(void)arena;
	if (self->is_left_out)
		return;
	struct coverage_rule *rule =
		coverage_period_add(period, instrument_source(source->channel->instrument));
	vector_push(&rule->names, "*");
	rule->bias = self->bias;
}

static struct error *update(struct source *source)
{
	struct collector_source *self = (struct collector_source *)source;
	if (source->is_active && !self->is_running && source->session->scope != SCOPE_CHILDREN)
		return start(source, source->session->pid);
	if (!source->is_active && self->is_running) {
		if (self->collection->stop)
			self->collection->stop(self->state);
		self->is_running = false;
		self->has_last_poll = true;
	}
	return NULL;
}

static void write_stacks(struct collector_source *self, enum stack_writing writing)
{
	self->is_dumping = true;
	stack_store_write(self->host.stacks, writing);
	self->is_dumping = false;
}

static void fill(struct source *source)
{
	struct collector_source *self = (struct collector_source *)source;
	bool is_polled = self->is_running || self->has_last_poll;
	if (self->inbox && is_polled &&
	    !inbox_read(self->inbox, self->collection->receive, self->state))
		warn(&self->host, "%s: some of its helper's stacks were lost, and are unknown",
		     source->channel->instrument->id);
	if (self->collection->poll && is_polled)
		self->collection->poll(self->state);
	write_stacks(self, source->session->mode == MODE_SNAPSHOT ? WRITE_NO_STACKS
			   : self->is_running			  ? WRITE_NAMED_STACKS
								  : WRITE_NEW_STACKS);
	source->patience_ns = self->host.allows_slow_polls ? IDLE_POLL_NS : 0;
	self->has_last_poll = false;
}

static uint64_t maintain(struct source *source)
{
	(void)source;
	return 0;
}

static void dump_state(struct source *source)
{
	struct collector_source *self = (struct collector_source *)source;
	write_stacks(self, WRITE_ALL_STACKS);
	self->is_dumping = true;
	if (self->collection->dump_state)
		self->collection->dump_state(self->state);
	self->is_dumping = false;
}

static void close_source(struct source *source)
{
	struct collector_source *self = (struct collector_source *)source;
	if (self->is_open)
		self->collection->close(self->state);
	if (self->inbox)
		inbox_close(self->inbox);
	for (uint32_t cpu = 0; cpu < self->cpu_count; cpu++)
		plain_writer_fini(&self->rings[cpu]);
	stack_store_free(self->host.stacks);
	vector_fini(&self->types);
	text_fini(&self->body);
	arena_free(self->arena);
	free(self);
}

static const struct source_operations operations = {
	.update = update,
	.cover = cover,
	.maintain = maintain,
	.dump_state = dump_state,
	.close = close_source,
	.fill = fill,
	.attach_child = start,
};

static struct error *add_rings(struct collector_source *self)
{
	struct buffer_shifts shifts;
	TRY(channel_buffer_shifts(self->source.channel, &shifts));
	// A sub-buffer that is not to be overwritten is read as soon as it is full, so two will do.
	struct ring_shape shape = { shifts.subbuf,
				    self->source.channel->overwrites ? shifts.count : 1 };
	for (uint32_t cpu = 0; cpu < self->cpu_count; cpu++) {
		struct plain_writer *writer = &self->rings[cpu];
		if (!plain_writer_init(writer, shape, cpu))
			return error_os(errno, "making buffers");
		drain_add_ring(self->source.drain,
			       ring_reader_over(&writer->ring, writer->data, shape), cpu);
	}
	return NULL;
}

static struct error *open_drain(struct collector_source *self)
{
	struct source *source = &self->source;
	struct drain_settings drain = {
		.session = source->session,
		.channel = source->channel,
		.folder = source->folder,
		.contexts = context_set_for(DOMAIN_USER, &source->channel->contexts),
		.cpu_count = self->cpu_count,
		.class_limit = CLASS_LIMIT,
		.owner = self,
		.describe = describe,
	};
	self->prefix_size = drain.contexts.prefix_size;
	TRY(user_trace_open(source->folder, geteuid(), &drain.trace));
	source->drain = drain_new(&drain);
	return add_rings(self);
}

struct error *collector_source_open(const struct session_config *session,
				    const struct channel *channel, struct folder *folder,
				    struct hub_set *hubs, struct source **out)
{
	const struct dtracelet *instrument = channel->instrument;
	const struct collector *collector;
	TRY(collector_for(instrument, &collector));

	struct channel in_kernel = *channel;
	in_kernel.domain = DOMAIN_KERNEL;
	struct buffer_shifts shifts;
	TRY(channel_buffer_shifts(&in_kernel, &shifts));

	struct collector_source *self = NEW(struct collector_source);
	AUTO(source_close) struct source *source = &self->source;
	*source = (struct source){
		.operations = &operations, .session = session, .channel = channel, .folder = folder
	};
	self->host = (struct collector_host){ .instrument = instrument,
					      .pid = session->pid,
					      .program = session->program,
					      .is_whole_system = session->scope == SCOPE_ALL,
					      .sampling = session->sampling,
					      .kernel_buffer_size =
						      1ULL << (shifts.subbuf + shifts.count),
					      .declare = declare,
					      .emit = emit,
					      .lose = lose,
					      .warn = warn,
					      .miss = miss };
	self->host.stacks = stack_store_new(&self->host);
	self->collection = collector->collection;
	self->bias = collector->bias;
	self->arena = arena_new();
	self->pid_namespace = own_pid_namespace();
	self->cpu_count = sysconf(_SC_NPROCESSORS_CONF);
	self->rings = ARENA_ARRAY(self->arena, struct plain_writer, self->cpu_count);
	TRY(open_drain(self));
	for (size_t i = 0; i < instrument->packet_count; i++) {
		struct schema_event event = dtracelet_schema(self->arena, &instrument->packets[i]);
		declare(&self->host, &event);
	}
	if (collector->inbox) {
		// A helper needs a command, whose tree has one hub.
		TRY(hub_set_fill(hubs, session->scope, session->pid));
		TRY(inbox_open(session, hubs->links.items[0], collector->inbox, &self->inbox));
	}
	TRY(self->collection->open(&self->host, &self->state));
	self->is_open = true;
	*out = TAKE(source);
	return NULL;
}
