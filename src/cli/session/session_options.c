#include "base/format/units.h"
#include "base/text.h"
#include "cli/session/session.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define FIRST_LONG_ONLY 256

const struct verb_option json_option[] = {
	{ "json", 0, OPTION_FLAG, "json", .help = "As JSON" },
	{ 0 },
};

const struct verb_option yes_option[] = {
	{ "yes", 'y', OPTION_FLAG, "yes", .help = "Do not ask" },
	{ 0 },
};

const struct verb_option session_option[] = {
	{ "session", 's', OPTION_TEXT, "session", "NAME",
	  .help = "In this session, not the current one" },
	{ 0 },
};

const struct verb_option domain_options[] = {
	{ "userspace", 'u', OPTION_CHOICE, "domain", "ust", .help = "In user space" },
	{ "kernel", 'k', OPTION_CHOICE, "domain", "kernel", .help = "In the kernel" },
	{ "jul", 'j', OPTION_REFUSED, .help = NO_AGENTS },
	{ "log4j", 'l', OPTION_REFUSED, .help = NO_AGENTS },
	{ "python", 'p', OPTION_REFUSED, .help = NO_AGENTS },
	{ .more = session_option },
};

const struct verb_option channel_options[] = {
	{ "discard", 0, OPTION_CHOICE, "when_full", "discard",
	  .help = "When the buffers are full, drop new events" },
	{ "overwrite", 0, OPTION_CHOICE, "when_full", "overwrite",
	  .help = "Drop the oldest instead" },
	{ "subbuf-size", 0, OPTION_SIZE, "subbuf_size", "SIZE",
	  .help = "The size of a sub-buffer, which limits an event's (512k)" },
	{ "num-subbuf", 0, OPTION_COUNT, "subbuf_count", "N",
	  .help = "How many sub-buffers each CPU has (64)" },
	{ "switch-timer", 0, OPTION_MICROSECONDS, "flush_interval_ns", "USEC",
	  .help = "How often to write out what has been recorded" },
	{ "blocking-timeout", 0, OPTION_MICROSECONDS, "blocking_timeout_ns", "USEC",
	  .help = "How long a tracepoint waits for room, or inf" },
	{ "tracefile-size", 'C', OPTION_SIZE, "file_size", "SIZE",
	  .help = "Begin a new file for a stream at this size" },
	{ "tracefile-count", 'W', OPTION_COUNT, "file_count", "N",
	  .help = "Keep only this many files of each stream" },
	{ "buffers-uid", .kind = OPTION_MET },
	{ "buffers-global", .kind = OPTION_MET },
	{ "buffers-pid", 0, OPTION_REFUSED,
	  .help = "programs share a channel's buffers; add the context vpid to tell them apart" },
	{ "read-timer", 0, OPTION_TUNING, .help = "buffers are read as often as they need" },
	{ "monitor-timer", 0, OPTION_TUNING,
	  .help = "buffers are measured whenever they are read" },
	{ .more = domain_options },
};

static const struct verb_option *settle(const struct verb_option *row)
{
	while (row && !row->name)
		row = row->more;
	return row;
}

#define option_foreach(row, table) \
	for (const struct verb_option *row = settle(table); row; row = settle(row + 1))

static const char *base_directory;

void paths_start_from(const char *directory)
{
	base_directory = directory;
}

static struct error *path_from(const char *base, const char *text, char **path)
{
	const char *local = strncasecmp(text, "file://", 7) == 0 ? text + 7 : text;
	size_t scheme = strspn(local, "abcdefghijklmnopqrstuvwxyz0123456789");
	if (scheme && strncmp(local + scheme, "://", 3) == 0)
		return error_new(ERROR_FAILED, "%.*s:// is not supported: traces go to a folder",
				 (int)scheme, local);
	if (!*local)
		return error_new(ERROR_FAILED, "the path is empty");
	AUTO_FREE char *here = *local == '/' ? NULL : base ? xstrdup(base) : get_current_dir_name();
	if (*local != '/' && !here)
		return error_os(errno, "finding the working directory");
	while (strncmp(local, "./", 2) == 0)
		local += 1 + strspn(local + 1, "/");
	*path = here ? xasprintf("%s/%s", here, local) : xstrdup(local);
	for (char *end = strchr(*path, '\0'); end > *path + 1 && end[-1] == '/';)
		*--end = '\0';
	return NULL;
}

struct error *absolute_path(const char *text, char **path)
{
	return path_from(base_directory, text, path);
}

void list_add_split(json_object *list, const char *text)
{
	while (*text) {
		text += strspn(text, ", \t\r\n");
		size_t length = 0;
		while (text[length] && text[length] != ',')
			length += text[length] == '\\' && text[length + 1] ? 2 : 1;
		const char *next = text + length;
		while (length && isspace((unsigned char)text[length - 1]))
			length--;
		if (length)
			json_object_array_add(list, json_object_new_string_len(text, length));
		text = next;
	}
}

static struct error *take_number(const struct verb_option *row, const char *text,
				 json_object *values)
{
	bool in_microseconds = row->kind == OPTION_MICROSECONDS;
	if (in_microseconds && (strcasecmp(text, "inf") == 0 || strcmp(text, "-1") == 0)) {
		member_set(values, row->key, json_object_new_int(-1));
		return NULL;
	}
	uint64_t number;
	AUTO_FREE char *with_unit = xasprintf(
		"%s%s", text,
		in_microseconds && *text && !text[strspn(text, "0123456789")] ? "us" : "");
	TRY((row->kind == OPTION_COUNT	? parse_count
	     : row->kind == OPTION_SIZE ? parse_size
					: parse_duration)(with_unit, &number));
	member_set_number(values, row->key, number);
	return NULL;
}

static struct error *take_option(const struct verb_option *row, const char *text,
				 json_object *values)
{
	AUTO_FREE char *path = NULL;
	switch (row->kind) {
	case OPTION_FLAG:
		member_set_flag(values, row->key, true);
		return NULL;
	case OPTION_CHOICE:
		if (member(values, row->key) && !member_is(values, row->key, row->value))
			return error_new(ERROR_FAILED,
					 "it conflicts with an earlier option, which chose %s",
					 member_text(values, row->key));
		member_set_text(values, row->key, row->value);
		return NULL;
	case OPTION_MET:
		return NULL;
	case OPTION_TEXT:
		member_set_text(values, row->key, text);
		return NULL;
	case OPTION_PATH:
	case OPTION_OUR_PATH:
		TRY(path_from(row->kind == OPTION_PATH ? base_directory : NULL, text, &path));
		member_set_text(values, row->key, path);
		return NULL;
	case OPTION_LIST:
	case OPTION_IDS:
		list_add_split(member_list(values, row->key), text ?: "");
		return NULL;
	case OPTION_TUNING:
		notice("--%s has no effect: %s", row->name, row->help);
		return NULL;
	case OPTION_REFUSED:
		return error_new(ERROR_FAILED, "not supported: %s", row->help);
	default:
		return take_number(row, text, values);
	}
}

static int argument_need(const struct verb_option *row)
{
	if (row->kind == OPTION_IDS || row->kind == OPTION_REFUSED)
		return optional_argument;
	return row->kind <= OPTION_MET ? no_argument : required_argument;
}

/* The row for which getopt returns this. */
static const struct verb_option *find_row(const struct verb_option *table, int option)
{
	int number = FIRST_LONG_ONLY;
	option_foreach(row, table)
		if (row->letter == option || number++ == option)
			return row;
	abort();
}

struct error *options_parse(const struct verb_option *table, int argc, char **argv,
			    bool stops_at_operand, json_object *values, int *first_operand)
{
	const struct verb_option with_help[] = { { "help", 'h', OPTION_FLAG, .key = "help" },
						 { .more = table } };
	AUTO_VECTOR VECTOR(struct option) names = { 0 };
	AUTO_TEXT struct text letters = { 0 };
	text_printf(&letters, "%s:", stops_at_operand ? "+" : "");
	option_foreach(row, with_help) {
		// Where two rows have one letter, the first has it.
		bool has_letter = row->letter && !strchr(letters.bytes, row->letter);
		if (has_letter)
			text_printf(&letters, "%c%.*s", row->letter, argument_need(row), "::");
		vector_push(&names,
			    (struct option){ row->name, argument_need(row), NULL,
					     has_letter ? row->letter
							: FIRST_LONG_ONLY + (int)names.count });
	}
	vector_push(&names, (struct option){ 0 });

	optind = 0;
	for (int option;;) {
		TRY(option_next(argc, argv, letters.bytes, names.items, &option));
		if (option < 0)
			break;
		const struct verb_option *row = find_row(with_help, option);
		const char *text = optarg;
		if (row->kind == OPTION_IDS && !text && optind < argc && argv[optind][0] != '-')
			text = argv[optind++];
		struct error *err = take_option(row, text, values);
		if (err) {
			err->kind = ERROR_FAILED; // lttng keeps status 2 for what it does not know
			return error_wrap(err, "--%s", row->name);
		}
	}
	*first_operand = optind;
	return NULL;
}

void options_print_help(const struct verb_option *table)
{
	const char *gap = "\n";
	option_foreach(row, table) {
		if (!row->help || row->kind >= OPTION_TUNING)
			continue;
		bool has_value = row->kind >= OPTION_TEXT;
		AUTO_FREE char *form = xasprintf("--%s %s", row->name, has_value ? row->value : "");
		const char letter[] = { '-', row->letter, ',', '\0' };
		printf("%s  %3s %-24s %s\n", gap, row->letter ? letter : "", form, row->help);
		gap = "";
	}
}

struct error *require_domain(const struct invocation *invocation)
{
	return member(invocation->options, "domain")
		       ? NULL
		       : error_new(ERROR_FAILED,
				   "say which domain: -u for user space, or -k for the kernel");
}

json_object *channel_settings(json_object *options)
{
	json_object *channel = json_object_new_object();
	members_copy(
		channel, options,
		"domain subbuf_size subbuf_count flush_interval_ns blocking_timeout_ns file_size file_count");
	if (member(options, "when_full"))
		member_set_flag(channel, "overwrite", member_is(options, "when_full", "overwrite"));
	return channel;
}
