/*
 * clock_floor OBJECT COMMAND...
 *
 * Becomes the command, with the programs of bpf/clock_floor.bpf.c attached until it ends.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

/* From Linux 7.3 these programs can be sleepable, and the kernel then calls them more cheaply. */
static struct bpf_object *load(const char *path, uint32_t flags)
{
	struct bpf_object *object = bpf_object__open(path);
	if (!object)
		err(1, "opening %s", path);
	bpf_program__set_flags(bpf_object__find_program_by_name(object, "at_entry"), flags);
	bpf_program__set_flags(bpf_object__find_program_by_name(object, "at_exit"), flags);
	return bpf_object__load(object) ? NULL : object;
}

static void attach(const struct bpf_object *object, const char *name)
{
	struct bpf_link *link = bpf_program__attach(bpf_object__find_program_by_name(object, name));
	if (!link || fcntl(bpf_link__fd(link), F_SETFD, 0) < 0)
		err(1, "attaching %s", name);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: clock_floor OBJECT COMMAND...");
	struct bpf_object *object = load(argv[1], BPF_F_SLEEPABLE) ?: load(argv[1], 0);
	if (!object)
		err(1, "loading %s", argv[1]);
	LIBBPF_OPTS(bpf_test_run_opts, options);
	if (bpf_prog_test_run_opts(
		    bpf_program__fd(bpf_object__find_program_by_name(object, "choose")), &options))
		err(1, "choosing this process");
	attach(object, "at_entry");
	attach(object, "at_exit");
	execvp(argv[2], argv + 2);
	err(1, "starting %s", argv[2]);
}
