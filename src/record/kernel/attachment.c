#include "record/kernel/attachment.h"

#include "record/kernel/events/slots.h"
#include "record/kernel/machine.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/wait.h>

#define KPROBE_ON_RETURN 1

/* The kprobe part of struct bpf_link_info, which Debian 12's headers lack. `missed` is from 6.7. */
struct kprobe_link_info {
	uint32_t type, id, program_id, unused;
	uint32_t event_type, unused_too;
	uint64_t name;
	uint32_t name_size, offset;
	uint64_t address, missed;
};

/* sched_waking relies on these: see bpf/softirq_owner.h. */
static const char *const softirq_programs[] = { "follow_softirq_entry", "follow_softirq_raise" };

static bool is_static_probe(const struct kernel_event *event)
{
	return starts_with(event->location, "sdt:");
}

static bool is_page_fault(const struct kernel_event *event)
{
	return event->class_id >= CLASS_PAGE_FAULT && event->class_id <= CLASS_MAJOR_FAULT;
}

static const char *program_for(const struct kernel_event *event)
{
	switch (event->origin) {
	case FROM_BUILTIN:
		return is_page_fault(event) ? "page_fault" : event->own_name;
	case FROM_TRACEFS:
		return "any_tracepoint";
	case FROM_KPROBE:
		return "kernel_probe";
	case FROM_KRETPROBE:
		return "kernel_return";
	default:
		return is_static_probe(event) ? "static_probe" : "user_probe";
	}
}

void attachment_list_programs(const struct kernel_event *event, string_vector *names)
{
	vector_push(names, program_for(event));
	if (event->origin == FROM_TRACEFS && !kernel_counts_skipped_runs())
		vector_push(names, "audit_tracepoint");
	for (size_t i = 0; event->class_id == CLASS_WAKING && i < ARRAY_SIZE(softirq_programs); i++)
		vector_push(names, softirq_programs[i]);
}

/* The perf event stays disabled: the program runs all the same, on every CPU, and perf does not. */
static struct error *attach_through_perf(struct attachment *attachment, const struct probes *probes,
					 const struct kernel_event *event,
					 struct perf_event_attr attributes)
{
	attributes.disabled = true;
	AUTO_CLOSE int perf_event = perf_event_open_on(&attributes, 0);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = event->class_id);
	int program = bpf_program__fd(probes_program(probes, program_for(event)));
	attachment->perf_link =
		perf_event < 0 ? -1
			       : bpf_link_create(program, perf_event, BPF_PERF_EVENT, &options);
	attachment->has_perf_link = attachment->perf_link >= 0;
	if (attachment->has_perf_link)
		return NULL;
	if (event->location && (errno == ENOENT || errno == EINVAL || errno == EILSEQ))
		return error_new(ERROR_USAGE,
				 "the kernel has no place called %s that can be probed",
				 event->location);
	return error_os(errno, "attaching to %s", event->name);
}

static bool put_recipe(const struct probes *probes, const struct kernel_event *event,
		       bool is_enabled)
{
	struct recipe recipe = event->format.recipe;
	uint32_t index = event->class_id - CLASS_FIRST_DYNAMIC;
	recipe.is_enabled = is_enabled;
	return bpf_map_update_elem(probes_map_fd(probes, "recipes"), &index, &recipe, BPF_ANY) == 0;
}

static struct error *attach_tracepoint(struct attachment *attachment, struct probes *probes,
				       const struct kernel_event *event)
{
	struct kernel_control *control = probes_control(probes);
	if (event->format.needs_pages && !control->vmemmap_symbol)
		control->vmemmap_symbol = kernel_symbol_address("vmemmap_base");
	if (!put_recipe(probes, event, true))
		return error_os(errno, "describing %s to BPF", event->name);
	if (!attachment->has_perf_link)
		TRY(attach_through_perf(
			attachment, probes, event,
			(struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
						  .config = event->format.perf_id }));
	if (!probes_settings(probes)->audits_tracepoints)
		return NULL;
	attachment->link = bpf_program__attach_raw_tracepoint(
		probes_program(probes, "audit_tracepoint"), event->own_name);
	return attachment->link ? NULL : error_os(errno, "counting the hits of %s", event->name);
}

static struct error *attach_kprobe(struct attachment *attachment, const struct probes *probes,
				   const struct kernel_event *event)
{
	int type = perf_source_type("kprobe");
	if (type < 0)
		return error_new(ERROR_FAILED, "probing %s: this kernel was built without kprobes",
				 event->location);

	AUTO_FREE char *symbol = xstrdup(event->location);
	bool is_address = isdigit((unsigned char)*symbol);
	char *number = is_address ? symbol : symbol + strcspn(symbol, "+"), *end = number;
	uint64_t offset = strtoull(number, &end, 0);
	if (*end)
		return error_new(ERROR_USAGE, "'%s' is not SYMBOL, SYMBOL+OFFSET or an address",
				 event->location);
	*number = '\0';
	return attach_through_perf(
		attachment, probes, event,
		(struct perf_event_attr){
			.type = type,
			.config = event->origin == FROM_KRETPROBE ? KPROBE_ON_RETURN : 0,
			.kprobe_func = is_address ? 0 : (uintptr_t)symbol,
			.probe_offset = offset,
		});
}

static struct error *attach_page_fault(struct attachment *attachment, const struct probes *probes,
				       const struct kernel_event *event)
{
	static const uint64_t counters[] = { PERF_COUNT_SW_PAGE_FAULTS,
					     PERF_COUNT_SW_PAGE_FAULTS_MIN,
					     PERF_COUNT_SW_PAGE_FAULTS_MAJ };
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config =
						      counters[event->class_id - CLASS_PAGE_FAULT],
					      .sample_period = 1,
					      .disabled = true, // until it has its program
					      .exclude_kernel = true };
	LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = event->class_id);
	for (uint32_t cpu = 0; cpu < probes_settings(probes)->cpu_count; cpu++) {
		if (!cpu_is_online(cpu))
			continue;
		AUTO_CLOSE int counter = perf_event_open_on(&attributes, cpu);
		struct bpf_link *link =
			counter < 0 ? NULL
				    : bpf_program__attach_perf_event_opts(
					      probes_program(probes, program_for(event)), counter,
					      &options);
		if (!link)
			return error_os(errno, "attaching to %s", event->name);
		TAKE_FD(counter); // the link has it
		vector_push(&attachment->more_links, link);
	}
	return NULL;
}

static struct error *attach_builtin(struct attachment *attachment, const struct probes *probes,
				    const struct kernel_event *event)
{
	for (size_t i = 0; event->class_id == CLASS_WAKING && i < ARRAY_SIZE(softirq_programs);
	     i++) {
		struct bpf_link *link;
		TRY(probes_attach(probes, softirq_programs[i], &link));
		vector_push(&attachment->more_links, link);
	}
	return probes_attach(probes, event->own_name, &attachment->link);
}

static void destroy_links(struct attachment *attachment)
{
	bpf_link__destroy(TAKE(attachment->link));
	vector_foreach(link, &attachment->more_links)
		bpf_link__destroy(*link);
	vector_fini(&attachment->more_links);
}

static struct error *attach_uprobe(struct attachment *attachment, const struct probes *probes,
				   const struct kernel_event *event)
{
	bool is_static = is_static_probe(event);
	bool has_prefix = is_static || starts_with(event->location, "elf:");
	AUTO_FREE char *path = xstrdup(event->location + (has_prefix ? strlen("elf:") : 0));
	const char *name = cut_last_part(path, ':'),
		   *provider = is_static ? cut_last_part(path, ':') : "";
	if (!name || !provider)
		return error_new(ERROR_USAGE, "'%s' is not PATH:FUNCTION or sdt:PATH:PROVIDER:NAME",
				 event->location);
	if (strchr(path, '/') && access(path, R_OK) < 0)
		return error_os(errno, "probing %s", path);

	const struct bpf_program *program = probes_program(probes, program_for(event));
	LIBBPF_OPTS(bpf_usdt_opts, static_options, .usdt_cookie = event->class_id);
	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = event->class_id, .func_name = name);
	attachment->link =
		is_static ? bpf_program__attach_usdt(program, -1, path, provider, name,
						     &static_options)
			  : bpf_program__attach_uprobe_opts(program, -1, path, 0, &options);
	if (!attachment->link && errno == ENOENT)
		return error_new(ERROR_USAGE, "found no %s '%s' in %s",
				 is_static ? "static probe" : "function", name, path);
	return attachment->link ? NULL : error_os(errno, "probing %s", event->location);
}

struct error *attachment_enable(struct attachment *attachment, struct probes *probes,
				const struct kernel_event *event)
{
	struct error *err;
	attachment->event = event;
	if (is_page_fault(event))
		err = attach_page_fault(attachment, probes, event);
	else if (event->origin == FROM_BUILTIN)
		err = attach_builtin(attachment, probes, event);
	else if (event->origin == FROM_TRACEFS)
		err = attach_tracepoint(attachment, probes, event);
	else if (event->origin == FROM_UPROBE)
		err = attach_uprobe(attachment, probes, event);
	else
		err = attach_kprobe(attachment, probes, event);
	attachment->is_enabled = !err;
	if (err)
		attachment_disable(attachment, probes);
	return err;
}

uint64_t attachment_missed_hits(const struct attachment *attachment)
{
	struct kprobe_link_info info = { 0 };
	uint32_t size = sizeof(info);
	if (attachment->has_perf_link && attachment->event->origin != FROM_TRACEFS)
		bpf_obj_get_info_by_fd(attachment->perf_link, &info, &size);
	return attachment->earlier_missed_hits + info.missed;
}

void attachment_disable(struct attachment *attachment, const struct probes *probes)
{
	// An audit goes first, or it would count each hit in between as lost.
	destroy_links(attachment);
	attachment->is_enabled = false;
	if (attachment->event->origin == FROM_TRACEFS) {
		put_recipe(probes, attachment->event, false);
	} else if (attachment->has_perf_link) {
		attachment->earlier_missed_hits = attachment_missed_hits(attachment);
		close(attachment->perf_link);
		attachment->has_perf_link = false;
	}
}

/*
 * Start an orphan that shares the perf links, and exits when the returned descriptor is closed.
 * Whoever closes a link last does the waiting; if this fails, that is still us.
 */
static int share_perf_links(const struct attachment *attachments, size_t count)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	// Not child_start(): it forks twice, to leave an orphan, and hands on any number of links.
	pid_t child = fork();
	if (child == 0) {
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			dup2(ends[0], fd);
		close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
		for (size_t i = 0; i < count; i++)
			if (attachments[i].has_perf_link)
				fcntl(attachments[i].perf_link, F_SETFD, 0);
		if (_Fork() == 0)
			execl("/bin/sh", "tracelight-detach", "-c", "read -r nothing", NULL);
		_exit(0);
	}
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
	return ends[1];
}

void attachments_close(struct attachment *attachments, size_t count)
{
	bool has_perf_links = false;
	for (size_t i = 0; i < count; i++) {
		destroy_links(&attachments[i]);
		has_perf_links |= attachments[i].has_perf_link;
	}
	int release = has_perf_links ? share_perf_links(attachments, count) : -1;
	for (size_t i = 0; i < count; i++)
		if (attachments[i].has_perf_link)
			close(attachments[i].perf_link);
	auto_close(&release);
}
