/* Gets the source code of a script's programs: from the command line, a file, or through cpp. */
#include "arch/arch.h"
#include "base/os/child.h"
#include "base/text.h"
#include "cli/record/script.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

static struct error *read_script(int fd, const char *name, struct text *text)
{
	char block[BUFSIZ];
	text_append(text, "", 0);
	for (ssize_t size; (size = read(fd, block, sizeof(block)));) {
		if (size < 0)
			return error_os(errno, "reading %s", name);
		if (memchr(block, '\0', size))
			return error_new(ERROR_CORRUPT,
					 "%s has NUL bytes, so it is no script; save it as UTF-8",
					 name);
		text_append(text, block, size);
		if (text->length > SCRIPT_SIZE_LIMIT)
			return error_new(ERROR_CORRUPT, "%s: a script has at most %d MiB", name,
					 SCRIPT_SIZE_LIMIT >> 20);
	}
	return NULL;
}

static struct error *run_preprocessor(const struct script_job *job, const char *path, int in,
				      int out)
{
	const char *slash = strrchr(path, '/');
	AUTO_FREE char *folder =
		slash ? xasprintf("%.*s/", (int)(slash - path), path) : xstrdup(".");
	AUTO_VECTOR string_vector words = { 0 };
	// Without -undef, `linux` and `unix` would be macros.
	strings_add(&words, "cpp", "-undef", ("-D" ARCH_MACRO), "-D__LP64__", "-D__SUNW_D=1",
		    "-fno-dollars-in-identifiers", "-iquote", folder);
	vector_append(&words, job->preprocessor_words.items, job->preprocessor_words.count);
	vector_push(&words, NULL);

	struct child_options options = { .words = words.items,
					 .stdio = (int[]){ in, out, CHILD_INHERIT },
					 .keeps_descriptors = true };
	pid_t child;
	AUTO(error_free) struct error *err = child_start(&options, &child);
	if (err)
		return error_os(err->os_errno, "running cpp, which -C needs");
	return child_wait(child) ? error_new(ERROR_FAILED, "cpp failed on %s", path) : NULL;
}

static struct error *preprocess(const struct script_job *job, const char *path, struct text *text)
{
	AUTO_CLOSE int in = memfd_create("script", MFD_CLOEXEC),
		       out = memfd_create("script", MFD_CLOEXEC);
	// cpp would refuse a #! line.
	size_t skipped = strncmp(text->bytes, "#!", 2) == 0 ? strcspn(text->bytes, "\n") : 0;
	if (pwrite(in, text->bytes + skipped, text->length - skipped, 0) < 0)
		return error_os(errno, "passing %s to cpp", path);
	TRY(run_preprocessor(job, path, in, out));
	lseek(out, 0, SEEK_SET);
	text->length = 0;
	return read_script(out, path, text);
}

struct error *script_source_for(const struct script_job *job, const struct script_argument *program,
				struct script_source *out)
{
	static const char options[] = "nfmP";
	if (program->option != 's') {
		*out = (struct script_source){ arena_printf(job->arena, "-%c", program->option),
					       program->text,
					       .omitted_fields =
						       strchr(options, program->option) - options };
		return NULL;
	}
	const char *path = program->text;
	AUTO_CLOSE int fd =
		strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_os(errno, "opening %s", path);
	AUTO_TEXT struct text text = { 0 };
	TRY(read_script(fd, path, &text));
	if (job->preprocesses)
		TRY(preprocess(job, path, &text));
	*out = (struct script_source){ program->name,
				       .text = arena_strdup(job->arena, text.bytes) };
	return NULL;
}
