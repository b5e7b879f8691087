#include "analysis/pack/packing.h"
#include "base/os/files.h"
#include "ctf/write/cutter.h"
#include "trace/side_files.h"
#include "trace/tree.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static void on_warning(void *context, const char *message)
{
	((struct packing *)context)->options->warn(message);
}

static void on_notice(void *context, const struct ctf_notice *notice)
{
	struct packing *packing = context;
	packing->summary->is_damaged |= notice->kind == CTF_DAMAGE;
	if (packing->cut && !notice->message)
		cut_take_loss(packing, notice);
}

/* A folder of streams can hold no other trace, and a recording's side files may be above it. */
static void choose_base(struct packing *packing)
{
	const struct ctf_trace *first = ctf_reader_trace(packing->reader, 0);
	const char *root = packing->base = packing->root;
	if (path_exists("%s/metadata", root))
		packing->base = arena_strndup(packing->arena, root, strrchr(root, '/') - root);
	if (first && first->recording_path && strlen(first->recording_path) < strlen(root))
		packing->base = first->recording_path;
}

static struct error *choose_range(struct packing *packing)
{
	const struct pack_options *options = packing->options;
	const struct ctf_trace *trace;
	packing->is_cut = options->begin.is_set || options->end.is_set;
	if (packing->is_cut)
		text_printf(&packing->warnings, "this is a part of a longer trace, so what crosses "
						"its edges has no beginning or no end\n");
	bool is_live = false;
	for (size_t i = 0; (trace = ctf_reader_trace(packing->reader, i)); i++)
		is_live |=
			trace->recording_path && side_file_exists(trace->recording_path, LIVE_FILE);
	if (is_live)
		text_printf(&packing->warnings, "the recording had not finished when this was "
						"packed, so the last events may be missing\n");
	// Files that are growing cannot just be copied.
	packing->is_cut |= is_live;
	for (size_t i = 0; packing->is_cut && (trace = ctf_reader_trace(packing->reader, i)); i++)
		TRY(ctf_cutter_check(trace));

	int64_t start_ns = INT64_MIN;
	ctf_reader_start_time(packing->reader, &start_ns);
	int64_t begin_ns = options->begin.is_set
				   ? time_point_resolve(&options->begin, start_ns, false)
				   : INT64_MIN;
	packing->end_ns = options->end.is_set ? time_point_resolve(&options->end, start_ns, false)
					      : INT64_MAX;
	packing->begin_ns = options->begin.is_set ? MAX(begin_ns, start_ns) : INT64_MIN;
	packing->state_ns = MAX(begin_ns, start_ns);
	return begin_ns > packing->end_ns
		       ? error_new(ERROR_USAGE, "the time range ends before it begins")
		       : NULL;
}

static struct error *open_trace(struct packing *packing)
{
	const char *path = packing->options->trace_path;
	packing->traces.options = (struct trace_set_options){
		.traces = { .paths = &packing->options->trace_path, .path_count = 1 },
		.rules = packing->options->rules,
		.warn = on_warning,
		.context = packing,
	};
	struct pass *pass = packing->pass = pass_new(&packing->traces);
	pass->meet_class = dependencies_meet_class;
	pass->notify = on_notice;
	pass->context = packing;
	pass->copies_bytes = true;
	packing->model = pass_add_model(pass);
	if (packing->options->rules->count)
		model_pair_spans(packing->model);
	TRY(pass_open(pass));
	packing->reader = pass->reader;
	TRY(trace_folder(path, &path));
	AUTO_FREE char *root = realpath(path, NULL);
	if (!root)
		return error_os(errno, "opening %s", path);
	packing->root = arena_strdup(packing->arena, root);
	choose_base(packing);
	return choose_range(packing);
}

/* Beside the output, where there is room for it. */
static struct error *make_staging(struct packing *packing)
{
	const char *output = packing->options->output_path;
	struct stat status;
	if (stat(output, &status) == 0 && !S_ISREG(status.st_mode))
		return error_new(ERROR_FAILED, "%s is not a regular file", output);
	const char *name = basename(output);
	char *path = arena_printf(packing->arena, "%.*s.pack-XXXXXX", (int)(name - output), output);
	packing->staging = private_mkdtemp(path, FILE_OUTPUT);
	if (!packing->staging)
		return error_os(errno, "creating %s", output);
	size_t stem_length = strlen(name) - strlen(PACK_SUFFIX);
	packing->summary->top_folder =
		*name == '.' ? "trace" : arena_strndup(packing->arena, name, stem_length);
	return NULL;
}

static struct error *gather_members(struct packing *packing)
{
	TRY(dependencies_find(packing));
	if (!packing->summary->events && !*packing->options->is_cancelled)
		return error_new(ERROR_FAILED, "%s has no events%s", packing->options->trace_path,
				 packing->is_cut ? " in this range" : "");
	TRY(members_gather(packing, packing->staging, packing->staging, true));
	TRY(members_gather(packing, packing->base, packing->root, !packing->is_cut));
	const struct ctf_trace *first = ctf_reader_trace(packing->reader, 0);
	if (first && first->recording_path == packing->base)
		TRY(members_gather(packing, packing->base,
				   arena_printf(packing->arena, "%s/" SIDE_FOLDER, packing->base),
				   false));
	if (packing->is_cut)
		TRY(cut_streams(packing));
	if (packing->is_cut && packing->summary->is_damaged)
		text_printf(&packing->warnings, "the trace that this was packed from is damaged, "
						"so events may be missing\n");
	if (packing->options->with_source)
		TRY(members_add_source_files(packing));
	if (packing->options->rules->count)
		TRY(members_add_rules(packing));
	return members_add_warnings(packing);
}

static void packing_fini(struct packing *packing)
{
	if (packing->staging)
		error_free(tree_remove(packing->staging));
	auto_pass_close(&packing->pass);
	trace_set_fini(&packing->traces);
	vector_foreach(class, &packing->classes)
		vector_fini(&class->stacks);
	vector_fini(&packing->classes);
	id_map_fini(&packing->stacks);
	id_map_fini(&packing->frames);
	map_fini(&packing->source_files);
	map_fini(&packing->member_paths);
	text_fini(&packing->warnings);
}

struct error *pack_write(struct arena *arena, const struct pack_options *options,
			 struct pack_summary *summary)
{
	AUTO_FINI(packing) packing = { .options = options, .summary = summary, .arena = arena };
	TRY(open_trace(&packing));
	TRY(make_staging(&packing));
	TRY(gather_members(&packing));

	AUTO_VECTOR tarball_member_vector members = { 0 };
	members_list(&packing, &members);
	AUTO(draft_free) struct draft *archive = NULL;
	TRY(draft_open(AT_FDCWD, options->output_path, FILE_REPLACE | FILE_OUTPUT, &archive));
	TRY(tarball_write(draft_fd(archive), summary->top_folder, &members, options->is_cancelled));
	summary->bytes = lseek(draft_fd(archive), 0, SEEK_CUR);
	return draft_commit(archive);
}
