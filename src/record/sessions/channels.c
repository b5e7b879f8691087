/* Channels: their settings, their switches and their contexts. */
#include "base/format/units.h"
#include "record/kernel/machine.h"
#include "record/recorder/drain/contexts.h"
#include "record/sessions/state.h"

#define SETTINGS_SHAPE                                                          \
	"name:t! overwrite:b subbuf_size:n subbuf_count:n flush_interval_ns:n " \
	"blocking_timeout_ns:i file_size:n file_count:n "

const char *const domain_names[DOMAIN_COUNT] = {
	[DOMAIN_USER] = "ust", [DOMAIN_KERNEL] = "kernel"
};

static const struct setting {
	const char *key;
	size_t offset;
} numbers[] = {
	{ "subbuf_size", offsetof(struct channel, subbuf_size) },
	{ "subbuf_count", offsetof(struct channel, subbuf_count) },
	{ "flush_interval_ns", offsetof(struct channel, flush_interval_ns) },
	{ "blocking_timeout_ns", offsetof(struct channel, blocking_timeout_ns) },
	{ "file_size", offsetof(struct channel, file_size) },
	{ "file_count", offsetof(struct channel, file_count) },
};

static uint64_t *number_in(struct channel *channel, const struct setting *setting)
{
	return (uint64_t *)((char *)channel + setting->offset);
}

struct error *domain_parse(json_object *object, enum domain_kind *domain)
{
	const char *name = member_text(object, "domain");
	int index = WORD_INDEX(domain_names, name);
	*domain = MAX(index, 0);
	if (index < 0)
		return error_new(ERROR_USAGE, "no domain is named '%s'; there are: ust kernel",
				 name);
	return NULL;
}

/* With its buffers at the sizes that it gets. */
static struct channel effective(const struct channel *channel)
{
	struct channel copy = *channel;
	struct buffer_shifts shifts = { 0 };
	error_free(channel_buffer_shifts(channel, &shifts));
	copy.subbuf_size = 1ULL << shifts.subbuf;
	copy.subbuf_count = 1ULL << shifts.count;
	return copy;
}

static struct error *apply_settings(struct channel *channel, json_object *settings)
{
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		json_object *value = member(settings, numbers[i].key);
		if (value)
			*number_in(channel, &numbers[i]) = json_object_get_int64(value) < 0
								   ? WAIT_FOR_EVER
								   : json_object_get_uint64(value);
	}
	if (member(settings, "overwrite"))
		channel->overwrites = member_flag(settings, "overwrite");
	else if (member(settings, "blocking_timeout_ns") && channel->blocking_timeout_ns)
		channel->overwrites = false;

	if (channel->blocking_timeout_ns && channel->domain == DOMAIN_KERNEL)
		return error_new(
			ERROR_USAGE,
			"the kernel cannot wait, so its channels take no blocking timeout");
	if (channel->blocking_timeout_ns && channel->overwrites)
		return error_new(
			ERROR_USAGE,
			"a channel that overwrites is never full, so it takes no blocking timeout");
	if (channel->file_count > 1 && !channel->file_size)
		return error_new(ERROR_USAGE, "a count of trace files needs a size for them");
	struct buffer_shifts shifts;
	TRY(channel_buffer_shifts(channel, &shifts));

	struct channel given = effective(channel);
	if (member_number(settings, "subbuf_size") && given.subbuf_size != channel->subbuf_size)
		control_warn("the size of a sub-buffer is rounded up to %s",
			     format_size(given.subbuf_size).text);
	if (member_number(settings, "subbuf_count") && given.subbuf_count != channel->subbuf_count)
		control_warn("the number of sub-buffers is rounded up to %s",
			     format_count(given.subbuf_count).text);
	return NULL;
}

/* The key of a setting that the two have differently, or NULL. */
static const char *first_difference(const struct channel *one, const struct channel *other)
{
	struct channel a = effective(one), b = effective(other);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (*number_in(&a, &numbers[i]) != *number_in(&b, &numbers[i]))
			return numbers[i].key;
	return a.overwrites != b.overwrites ? "overwrite" : NULL;
}

static struct error *change_settings(struct call *call, struct channel *channel,
				     json_object *settings)
{
	struct channel wanted = *channel;
	TRY(apply_settings(&wanted, settings));
	if (wanted.file_count && call->session->destination)
		return error_new(ERROR_USAGE, "a streamed session keeps all of its trace files");
	const char *changed = first_difference(channel, &wanted);
	if (changed && call->session->recorder)
		return REFUSE(
			call, "fixed",
			"session %s has been started, so the setting '%s' of channel %s is fixed",
			call->session->config->name, changed, channel->name);
	*channel = wanted;
	return NULL;
}

static struct error *add_channel(struct call *call, enum domain_kind domain, const char *name,
				 struct channel **out)
{
	struct session_config *config = call->session->config;
	TRY(name_check("channel", name));
	if (config->channels.count == CHANNEL_LIMIT)
		return error_new(ERROR_FAILED, "a session can have at most %d channels",
				 CHANNEL_LIMIT);
	*out = session_add_channel(config, domain, name);
	(*out)->overwrites = config->mode == MODE_SNAPSHOT;
	return NULL;
}

/* Said now, so that a script which goes on without the kernel can still start its session. */
static struct error *check_privilege(enum domain_kind domain)
{
	return domain == DOMAIN_KERNEL && !may_trace_kernel() ? privilege_error() : NULL;
}

static struct error *no_such_channel(struct call *call, const char *name)
{
	return REFUSE(call, "no-channel", "channel %s not found in session %s", name,
		      call->session->config->name);
}

static bool has_channels(const struct session_config *config, enum domain_kind domain)
{
	vector_foreach(channel, &config->channels)
		if ((*channel)->domain == domain)
			return true;
	return false;
}

static struct error *select_channel(struct call *call, bool may_add, struct channel **out)
{
	const struct session_config *config = call->session->config;
	const char *given = member_text(call->request, "channel"), *name = given ?: DEFAULT_CHANNEL;
	enum domain_kind domain;
	TRY(domain_parse(call->request, &domain));
	TRY(check_privilege(domain));
	member_set_text(call->result, "channel", name);
	*out = session_find_channel(config, domain, name);
	if (*out)
		return NULL;
	if (!given && has_channels(config, domain))
		return REFUSE(call, "channel-needed",
			      "session %s has channels of its own, so name one with -c",
			      config->name);
	return may_add ? add_channel(call, domain, name, out) : no_such_channel(call, name);
}

struct error *channel_find(struct call *call, struct channel **out)
{
	return select_channel(call, false, out);
}

struct error *channel_find_or_add(struct call *call, struct channel **out)
{
	return select_channel(call, true, out);
}

struct error *channel_configure(struct call *call, json_object *settings)
{
	TRY(shape_check(settings, SETTINGS_SHAPE "domain:t"));
	const char *name = member_text(settings, "name");
	struct channel *user = session_find_channel(call->session->config, DOMAIN_USER, name);
	struct channel *kernel = session_find_channel(call->session->config, DOMAIN_KERNEL, name);
	enum domain_kind domain = user ? DOMAIN_USER : DOMAIN_KERNEL;
	if (member(settings, "domain"))
		TRY(domain_parse(settings, &domain));
	else if (user && kernel)
		return error_new(ERROR_USAGE,
				 "both domains have a channel %s: say which with -u or -k", name);
	struct channel *channel = domain == DOMAIN_USER ? user : kernel;
	return channel ? change_settings(call, channel, settings) : no_such_channel(call, name);
}

struct error *verb_enable_channel(struct call *call)
{
	json_object *settings = member(call->request, "channel");
	enum domain_kind domain;
	TRY(shape_check(settings, SETTINGS_SHAPE "domain:t!"));
	TRY(domain_parse(settings, &domain));
	const char *name = member_text(settings, "name");
	struct channel *channel = session_find_channel(call->session->config, domain, name);
	if (!channel) {
		TRY(check_privilege(domain));
		TRY(add_channel(call, domain, name, &channel));
		return apply_settings(channel, settings);
	}
	TRY(change_settings(call, channel, settings));
	if (channel->is_enabled)
		return REFUSE(call, "exists",
			      "channel %s already exists in session %s; 'configure' changes it",
			      name, call->session->config->name);
	channel->is_enabled = true;
	return NULL;
}

struct error *verb_disable_channel(struct call *call)
{
	struct channel *channel;
	TRY(channel_find(call, &channel));
	channel->is_enabled = false;
	return NULL;
}

/* False if the channel has it already. */
static bool add_context(struct session_config *config, struct channel *channel, const char *name)
{
	if (word_index(channel->contexts.items, channel->contexts.count, name) >= 0)
		return false;
	vector_push(&channel->contexts, arena_strdup(config->arena, name));
	return true;
}

struct error *verb_add_context(struct call *call)
{
	struct session_config *config = call->session->config;
	const char *name = member_text(call->request, "context");
	enum domain_kind domain;
	TRY(domain_parse(call->request, &domain));
	TRY(context_check(name, 1U << domain));
	if (call->session->recorder)
		return REFUSE(call, "fixed",
			      "session %s has been started, so its contexts are fixed",
			      config->name);

	struct channel *only = NULL;
	if (member(call->request, "channel"))
		TRY(channel_find(call, &only));
	else if (!has_channels(config, domain))
		TRY(channel_find_or_add(call, &only));
	bool is_new = false;
	vector_foreach(channel, &config->channels)
		if (only ? *channel == only : (*channel)->domain == domain)
			is_new |= add_context(config, *channel, name);
	return is_new ? NULL : REFUSE(call, "exists", "the context %s is already there", name);
}

static struct error *load(struct call *call, json_object *description)
{
	struct session_config *config = call->session->config;
	const char *name = member_text(description, "name");
	enum domain_kind domain;
	struct channel *channel = NULL;
	TRY(domain_parse(description, &domain));
	if (session_find_channel(config, domain, name))
		return error_new(ERROR_USAGE, "there are two with this name");
	TRY(add_channel(call, domain, name, &channel));
	TRY(apply_settings(channel, description));
	channel->is_enabled =
		!member(description, "enabled") || member_flag(description, "enabled");
	list_foreach(context, member(description, "contexts")) {
		TRY(context_check(json_object_get_string(context), 1U << domain));
		add_context(config, channel, json_object_get_string(context));
	}
	list_foreach(rule, member(description, "rules"))
		TRY(rule_add(call, config, channel, rule));
	return NULL;
}

struct error *channel_load(struct call *call, json_object *description)
{
	TRY(shape_check(description, SETTINGS_SHAPE "domain:t! enabled:b contexts:T rules:O"));
	struct error *err = load(call, description);
	return err ? error_wrap(err, "channel %s", member_text(description, "name")) : NULL;
}

void channel_describe(const struct channel *channel, json_object *to)
{
	struct channel given = effective(channel);
	member_set_text(to, "name", channel->name);
	member_set_text(to, "domain", domain_names[channel->domain]);
	member_set_flag(to, "enabled", channel->is_enabled);
	member_set_flag(to, "overwrite", channel->overwrites);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		member_set_number(to, numbers[i].key, *number_in(&given, &numbers[i]));
	if (channel->blocking_timeout_ns == WAIT_FOR_EVER)
		member_set(to, "blocking_timeout_ns", json_object_new_int(-1));
	member_set_texts(to, "contexts", &channel->contexts);
	json_object *rules = member_list(to, "rules");
	vector_foreach(rule, &channel->rules)
		rule_describe(rule, list_add_object(rules));
}
