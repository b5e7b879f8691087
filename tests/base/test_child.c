#include "support/unit.h"

#include "base/os/child.h"
#include "base/text.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

static void assert_prints(struct child_options options, const char *script, const char *want)
{
	AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
	const char *words[] = { "sh", "-c", script, NULL };
	const int stdio[] = { CHILD_DEV_NULL, output, CHILD_INHERIT };
	options.words = words;
	options.stdio = stdio;
	pid_t pid;
	assert_ok(child_start(&options, &pid));
	assert_int_equal(child_wait(pid), 0);
	AUTO_TEXT struct text said = { 0 };
	lseek(output, 0, SEEK_SET);
	assert_true(text_append_file(&said, output));
	assert_string_equal(said.bytes, want);
}

static void variables_are_set_and_unset_by_their_whole_names(void **state)
{
	(void)state;
	setenv("A", "old", true);
	setenv("AB", "kept", true);
	setenv("ABC", "old", true);
	assert_prints(
		(struct child_options){ .variables = (const char *[]){ "A=new", "ABC", NULL } },
		"tr '\\0' '\\n' </proc/$$/environ | grep -E '^A(B|BC)?(=|$)'", "AB=kept\nA=new\n");
}

static void a_child_has_only_the_standard_descriptors(void **state)
{
	(void)state;
	AUTO_CLOSE int inheritable = open("/dev/null", O_RDONLY);
	assert_true(inheritable > STDERR_FILENO);
	assert_prints((struct child_options){ .directory = "/proc" }, "ls $$/fd; :", "0\n1\n2\n");
}

static void a_child_leads_a_group_or_a_session_if_asked(void **state)
{
	(void)state;
	const char *script = "read -r _ _ _ _ group session tty _ </proc/$$/stat;"
			     "echo $((group == $$)) $((session == $$)) $((session == $$ && tty))";
	assert_prints((struct child_options){ 0 }, script, "0 0 0\n");
	assert_prints((struct child_options){ .group = CHILD_NEW_GROUP }, script, "1 0 0\n");
	assert_prints((struct child_options){ .group = CHILD_NEW_SESSION }, script, "1 1 0\n");
	AUTO_CLOSE int ours = -1, theirs = -1;
	assert_int_equal(openpty(&ours, &theirs, NULL, NULL, NULL), 0);
	assert_prints(
		(struct child_options){ .group = CHILD_NEW_SESSION, .terminal = ptsname(ours) },
		script, "1 1 1\n");
}

static int status_of(const char *script, bool resets_signals)
{
	struct child_options options = { .words = (const char *[]){ "sh", "-c", script, NULL },
					 .resets_signals = resets_signals };
	pid_t pid;
	assert_ok(child_start(&options, &pid));
	return child_wait(pid);
}

static void an_ignored_signal_is_inherited_unless_signals_are_reset(void **state)
{
	(void)state;
	signal(SIGUSR1, SIG_IGN);
	assert_int_equal(status_of("kill -USR1 $$; exit 3", false), 3);
	assert_int_equal(status_of("kill -USR1 $$; exit 3", true), 128 + SIGUSR1);
}

static void do_nothing(int signal)
{
	(void)signal;
}

static void waiting_outlasts_signals(void **state)
{
	(void)state;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 1000 }, { 0, 1000 } }, NULL);
	int status = status_of("sleep 0.05; exit 3", false);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	assert_int_equal(status, 3);
}

static void an_error_names_the_program_and_its_folder(void **state)
{
	(void)state;
#ifdef UNDER_QEMU_USER
	// QEMU turns vfork into fork, so posix_spawn cannot learn why its child failed.
	skip();
#endif
	pid_t pid;
	struct child_options options = { .words = (const char *[]){ "/no/program", NULL } };
	assert_fails_with(child_start(&options, &pid), "running /no/program: No such file");
	options = (struct child_options){ .words = (const char *[]){ "true", NULL },
					  .directory = "/no/folder" };
	assert_fails_with(child_start(&options, &pid), "running true in /no/folder: No such file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(variables_are_set_and_unset_by_their_whole_names),
		cmocka_unit_test(a_child_has_only_the_standard_descriptors),
		cmocka_unit_test(a_child_leads_a_group_or_a_session_if_asked),
		cmocka_unit_test(an_ignored_signal_is_inherited_unless_signals_are_reset),
		cmocka_unit_test(waiting_outlasts_signals),
		cmocka_unit_test(an_error_names_the_program_and_its_folder),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
