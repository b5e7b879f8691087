#include "print/pretty.h"

#include "base/os/paths.h"

#include <inttypes.h>

#define COLOR_NAME "\033[1m"
#define COLOR_VALUE "\033[1m"
#define COLOR_MEMBER "\033[36m"
#define COLOR_TIME "\033[1m\033[1m\033[33m"
#define COLOR_EVENT "\033[1m\033[1m\033[35m"
#define COLOR_UNKNOWN "\033[1m\033[1m\033[31m"
#define COLOR_OFF "\033[0m"

/* Fewer contexts than this are written as quickly as they are compared. */
#define MIN_CONTEXT_WORDS 3

struct builder {
	struct template_builder line;
	const struct pretty_options *options;
	bool is_ctf2;
	bool shows_names; /* in the scope at hand */
};

static void add_field(struct builder *builder, const struct ctf_field *field);

static void add(struct builder *builder, const char *text)
{
	template_add(&builder->line, text);
}

static void add_color(struct builder *builder, const char *color)
{
	add(builder, builder->options->color ? color : "");
}

/* Text from the metadata. */
static void add_name(struct builder *builder, const char *name)
{
	for (; *name; name++) {
		if (builder->options->is_terminal && ((unsigned char)*name < ' ' || *name == 0x7f))
			text_printf(&builder->line.literal, "\\x%02x", *name);
		else
			text_append(&builder->line.literal, name, 1);
	}
}

static void add_colored(struct builder *builder, const char *color, const char *name)
{
	add_color(builder, color);
	add_name(builder, name);
	add_color(builder, COLOR_OFF);
}

static void add_key(struct builder *builder, const char *color, const char *name)
{
	add_colored(builder, color, name);
	add(builder, " = ");
}

static struct builder begin_branch(const struct builder *outer)
{
	return (struct builder){ .line.arena = outer->line.arena,
				 .options = outer->options,
				 .is_ctf2 = outer->is_ctf2,
				 .shows_names = outer->shows_names };
}

static void add_value(struct builder *builder, enum step_kind kind, const struct ctf_field *field,
		      const char *before, const char *after)
{
	add_color(builder, COLOR_VALUE);
	add(builder, before);
	struct text_step *step = template_add_step(&builder->line, kind, field);
	add(builder, after);
	add_color(builder, COLOR_OFF);

	// A negative number shows as many whole digits as its size needs.
	uint64_t digit_bits = kind == STEP_HEX ? 4 : 3;
	uint64_t bits = (field->length + digit_bits - 1) / digit_bits * digit_bits;
	step->mask = bits < 64 ? (1ULL << bits) - 1 : UINT64_MAX;
}

static void add_integer(struct builder *builder, const struct ctf_field *field)
{
	static const struct {
		enum step_kind kind;
		char prefix[3];
	} bases[] = { [2] = { STEP_BINARY, "0b" },
		      [8] = { STEP_OCTAL, "0" },
		      [10] = { STEP_UNSIGNED, "" },
		      [16] = { STEP_HEX, "0x" } };
	enum step_kind kind = bases[field->base].kind;
	if (field->kind == CTF_WIDE_INTEGER)
		kind = STEP_WIDE;
	else if (kind == STEP_UNSIGNED && field->is_signed)
		kind = STEP_SIGNED;
	add_value(builder, kind, field, bases[field->base].prefix, "");
}

static void add_labels(struct builder *builder, const struct ctf_field *field)
{
	const struct text_step **branches =
		ARENA_ARRAY(builder->line.arena, const struct text_step *, field->label_count + 1);
	for (uint32_t i = 0; i < field->label_count; i++) {
		struct builder label = begin_branch(builder);
		add_color(&label, COLOR_VALUE);
		add(&label, "\"");
		for (const char *at = field->labels[i].name; *at; at++) {
			char escaped[4];
			text_append(&label.line.literal, escaped,
				    put_escaped_byte(escaped, *at) - escaped);
		}
		add(&label, "\"");
		add_color(&label, COLOR_OFF);
		branches[i] = template_finish(&label.line);
	}
	struct builder none = begin_branch(builder);
	if (field->is_enum)
		add_colored(&none, COLOR_UNKNOWN, "<unknown>");
	branches[field->label_count] = template_finish(&none.line);

	struct text_step *step = template_add_step(&builder->line, STEP_LABELS, field);
	step->branches = branches;
	step->has_braces = builder->is_ctf2;
}

static void add_struct(struct builder *builder, const struct ctf_field *field, bool shows_all)
{
	const char *separator = " ";
	add(builder, "{");
	for (uint32_t i = 0; i < field->member_count; i++) {
		if (!shows_all && !ctf_field_is_shown(&field->members[i]))
			continue;
		add(builder, separator);
		separator = ", ";
		if (builder->shows_names)
			add_key(builder, COLOR_MEMBER, field->members[i].name);
		add_field(builder, &field->members[i]);
	}
	add(builder, " }");
}

static void add_branches(struct builder *builder, const struct ctf_field *field)
{
	bool is_array = field->kind == CTF_ARRAY;
	const struct text_step **branches =
		ARENA_ARRAY(builder->line.arena, const struct text_step *, field->member_count + 1);
	for (uint32_t i = 0; i < field->member_count; i++) {
		struct builder member = begin_branch(builder);
		add(&member, is_array ? "" : "{ ");
		add_field(&member, &field->members[i]);
		add(&member, is_array ? "" : " }");
		branches[i] = template_finish(&member.line);
	}
	if (field->kind == CTF_OPTIONAL) {
		struct builder none = begin_branch(builder);
		add(&none, "<none>");
		branches[field->member_count] = template_finish(&none.line);
	}
	add(builder, is_array ? "[" : "");
	struct text_step *step =
		template_add_step(&builder->line, is_array ? STEP_ARRAY : STEP_CHOICE, field);
	step->branches = branches;
	step->has_indexes = builder->shows_names;
	add(builder, is_array ? " ]" : "");
}

static void add_field(struct builder *builder, const struct ctf_field *field)
{
	switch (field->kind) {
	case CTF_INTEGER:
	case CTF_WIDE_INTEGER:
		if (field->is_enum) {
			add(builder, "( ");
			add_labels(builder, field);
			add(builder, " : container = ");
		}
		add_integer(builder, field);
		add(builder, field->is_enum ? " )" : "");
		break;
	case CTF_BITS:
		add_value(builder, STEP_HEX, field, "0x", "");
		add_labels(builder, field);
		break;
	case CTF_BOOLEAN:
		add_value(builder, STEP_BOOLEAN, field, "", "");
		break;
	case CTF_FLOAT:
		add_value(builder, STEP_FLOAT, field, "", "");
		break;
	case CTF_TEXT:
		add_value(builder, STEP_TEXT, field, "\"", "\"");
		break;
	case CTF_BLOB:
		add(builder, "{");
		template_add_step(&builder->line, STEP_BLOB, field);
		add(builder, " }");
		break;
	case CTF_STRUCT:
		add_struct(builder, field, !ctf_field_is_shown(field));
		break;
	default:
		add_branches(builder, field);
	}
}

static void add_time(struct builder *builder)
{
	bool has_names = builder->options->names & PRETTY_NAME_HEADER;
	if (has_names)
		add_key(builder, COLOR_NAME, "timestamp");
	add(builder, has_names ? "" : "[");
	add_color(builder, COLOR_TIME);
	template_add_step(&builder->line, STEP_TIME, NULL);
	add_color(builder, COLOR_OFF);
	add(builder, has_names ? "" : "] ");
	if (builder->options->no_delta)
		return;
	add(builder, has_names ? ", " : "(");
	if (has_names)
		add_key(builder, COLOR_NAME, "delta");
	template_add_step(&builder->line, STEP_DELTA, NULL);
	add(builder, has_names ? "" : ") ");
}

static const char *log_level_text(struct arena *arena, int level)
{
	static const char *const names[CTF_LAST_LOG_LEVEL + 1] = {
		"EMERG",	"ALERT",      "CRIT",		"ERR",		 "WARNING",
		"NOTICE",	"INFO",	      "DEBUG_SYSTEM",	"DEBUG_PROGRAM", "DEBUG_PROCESS",
		"DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",	 "DEBUG",
	};
	return level == CTF_NO_LOG_LEVEL
		       ? NULL
		       : arena_printf(arena, "TRACE_%s (%d)", names[level], level);
}

/* The odd separators, such as none after the trace's name or two, are babeltrace2's. */
static void add_header(struct builder *builder, const struct ctf_event_class *class)
{
	const struct ctf_metadata *metadata = class->trace->metadata;
	const struct ctf_env_entry *vpid = ctf_env_find(metadata, "vpid");
	const struct {
		enum pretty_fields field;
		const char *key, *text;
	} parts[] = {
		{ PRETTY_TRACE, "trace", class->trace->name },
		{ PRETTY_HOSTNAME, "trace:hostname", ctf_env_text(metadata, "hostname") },
		{ PRETTY_DOMAIN, "trace:domain", ctf_env_text(metadata, "domain") },
		{ PRETTY_PROCNAME, "trace:procname", ctf_env_text(metadata, "procname") },
		{ PRETTY_VPID, "trace:vpid",
		  vpid && !vpid->text
			  ? arena_printf(builder->line.arena, "(%" PRId64 ")", vpid->number)
			  : NULL },
		{ PRETTY_LOG_LEVEL, "loglevel",
		  log_level_text(builder->line.arena, class->log_level) },
		{ PRETTY_EMF, "model.emf.uri", class->emf_uri },
	};
	bool has_names = builder->options->names & PRETTY_NAME_HEADER, has_origin = false;
	const char *separator = has_names && class->stream_class->clock ? ", " : "";
	if (class->stream_class->clock)
		add_time(builder);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!(builder->options->fields & parts[i].field) || !parts[i].text)
			continue;
		add(builder, has_origin && !has_names ? ":" : separator);
		if (has_names)
			add_key(builder, COLOR_NAME, parts[i].key);
		add_name(builder, parts[i].text);
		add(builder, has_names && parts[i].field == PRETTY_TRACE ? ", " : "");
		has_origin = parts[i].field != PRETTY_TRACE;
	}
	add(builder, has_origin && !has_names ? " " : separator);
	if (has_names)
		add_key(builder, COLOR_NAME, "name");
	add_colored(builder, class->name ? COLOR_EVENT : COLOR_UNKNOWN,
		    ctf_event_class_name(class));
	add(builder, has_names ? ", " : ": ");
}

/* Those that are shown, from `first` to `last`. Gives what goes before a further one. */
static const char *add_scopes(struct builder *builder, const struct ctf_event_class *class,
			      int first, int last, const char *separator)
{
	static const char *const scope_names[CTF_SCOPE_COUNT] = {
		[CTF_PACKET_CONTEXT] = "stream.packet.context",
		[CTF_COMMON_CONTEXT] = "stream.event.context",
		[CTF_SPECIFIC_CONTEXT] = "event.context",
		[CTF_PAYLOAD] = "event.fields",
	};
	unsigned names = builder->options->names;
	for (int scope = first; scope <= last; scope++) {
		if (!scope_names[scope] || !ctf_field_is_shown(class->scopes[scope]))
			continue;
		add(builder, separator);
		separator = ", ";
		if (names & PRETTY_NAME_SCOPE)
			add_key(builder, COLOR_NAME, scope_names[scope]);
		builder->shows_names =
			names & (scope == CTF_PAYLOAD ? PRETTY_NAME_PAYLOAD : PRETTY_NAME_CONTEXT);
		add_field(builder, class->scopes[scope]);
	}
	return separator;
}

/* False if the scope has a field that a key cannot hold. */
static bool extend_key(struct context_key *key, const struct ctf_field *scope)
{
	for (uint32_t i = 0; ctf_field_is_shown(scope) && i < scope->member_count; i++) {
		const struct ctf_field *field = &scope->members[i];
		if (!ctf_field_is_shown(field))
			continue;
		bool is_text = field->kind == CTF_TEXT && !key->text;
		if (key->word_count == MAX_CONTEXT_WORDS || (field->kind > CTF_FLOAT && !is_text))
			return false;
		key->word_offsets[key->word_count++] =
			field->slot * sizeof(struct ctf_value) +
			(is_text ? offsetof(struct ctf_value, length) : 0);
		key->text = is_text ? field : key->text;
	}
	return true;
}

/* The two that all the classes of a stream have in common. */
static const char *add_stream_contexts(struct builder *builder, const struct ctf_event_class *class)
{
	struct context_key key = { 0 };
	if (!extend_key(&key, class->scopes[CTF_PACKET_CONTEXT]) ||
	    !extend_key(&key, class->scopes[CTF_COMMON_CONTEXT]) ||
	    key.word_count < MIN_CONTEXT_WORDS)
		return add_scopes(builder, class, CTF_PACKET_CONTEXT, CTF_COMMON_CONTEXT, "");

	struct arena *arena = builder->line.arena;
	struct builder contexts = begin_branch(builder);
	const char *separator =
		add_scopes(&contexts, class, CTF_PACKET_CONTEXT, CTF_COMMON_CONTEXT, "");
	struct text_step *step = template_add_step(&builder->line, STEP_CONTEXT, NULL);
	step->key = arena_copy(arena, &key, sizeof(key));
	step->branches = ARENA_NEW(arena, const struct text_step *);
	step->branches[0] = template_finish(&contexts.line);
	return separator;
}

static const struct text_step *compile(void *context, struct arena *arena,
				       const struct ctf_event_class *class)
{
	struct builder builder = { .line.arena = arena,
				   .options = context,
				   .is_ctf2 = class->trace->metadata->major == 2 };
	add_header(&builder, class);
	const char *separator = add_stream_contexts(&builder, class);
	add_scopes(&builder, class, CTF_SPECIFIC_CONTEXT, CTF_PAYLOAD, separator);
	add(&builder, "\n");
	return template_finish(&builder.line);
}

struct lines *pretty_new(const struct pretty_options *options, struct sink *sink)
{
	return lines_new(&(struct line_format){ .compile = compile, .time = options->time },
			 options, sizeof(*options), sink);
}

void pretty_print_loss(struct sink *sink, const struct time_style *style,
		       const struct ctf_notice *loss)
{
	const char *what = loss->kind == CTF_LOST_EVENTS ? "event" : "packet";
	if (loss->count)
		sink_printf(sink, "WARNING: Tracer discarded %" PRIu64 " %s%s ", loss->count, what,
			    loss->count == 1 ? "" : "s");
	else
		sink_printf(sink, "WARNING: Tracer may have discarded %ss ", what);

	if (loss->has_times) {
		struct time_writer time = { .style = *style };
		time.style.cycles = false;
		char *out = stpcpy(sink_room(sink), "between [");
		out = stpcpy(put_time(out, &time, loss->begin_ns, 0), "] and [");
		sink_commit(sink, stpcpy(put_time(out, &time, loss->end_ns, 0), "]"));
	} else {
		sink_put(sink, "(unknown time range)");
	}

	const struct ctf_stream *stream = loss->stream;
	const struct ctf_metadata *metadata = stream->trace->metadata;
	const char *identity = metadata->major == 2 ? "UID" : "UUID";
	const char *uid = metadata->is_uid_implied ? NULL : metadata->uid;
	AUTO_FREE char *place = with_path_aliases(xasprintf(
		" in trace \"%s\" (%s%s%s) within stream \"%s\" (stream class ID: %" PRIu64
		", stream ID: %" PRIu64 ").",
		stream->trace->name, uid ? identity : "no", uid ? ": " : " ", uid ?: identity,
		stream->path, stream->class->id, stream->id));
	sink_put_visible(sink, place);
	sink_put(sink, "\n");
}
