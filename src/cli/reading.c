#include "cli/reading.h"

#include "cli/command.h"
#include "output/pretty.h"

#include <signal.h>
#include <time.h>

#define FIRST_PROGRESS_NS (500 * NS_PER_MS)
#define PROGRESS_PERIOD_NS (100 * NS_PER_MS)
#define MAX_WARNINGS_KEPT 1000

static uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

static void hide_progress(struct reading *reading)
{
	if (reading->shows_progress)
		fputs("\r\033[K", stderr);
	reading->shows_progress = false;
}

static void on_tick(void *context)
{
	static const char bar[] = "##############################";
	struct reading *reading = context;
	if (!reading->may_show_progress || !reading->reader || now_ns() < reading->next_progress_ns)
		return;
	double progress = ctf_reader_progress(reading->reader);
	int width = sizeof(bar) - 1;
	fprintf(stderr, "\rReading [%-*.*s] %3d%%", width, (int)(progress * width), bar,
		(int)(progress * 100));
	reading->shows_progress = true;
	reading->next_progress_ns = now_ns() + PROGRESS_PERIOD_NS;
}

static void on_notice(void *context, const struct ctf_notice *told)
{
	struct reading *reading = context;
	loss_totals_add(&reading->loss, told);
	if (!told->message && !reading->loss_style)
		return;

	hide_progress(reading);
	if (reading->out)
		sink_flush(reading->out);
	if (told->message) {
		notice("warning: %s", told->message);
		if (reading->warnings.count < MAX_WARNINGS_KEPT)
			vector_push(&reading->warnings, xstrdup(told->message));
	} else {
		AUTO_SINK struct sink errors = sink_over(STDERR_FILENO);
		pretty_print_loss(&errors, reading->loss_style, told);
		sink_flush(&errors);
	}
}

static enum ctf_want on_class(void *context, const struct ctf_event_class *class)
{
	struct reading *reading = context;
	return reading->meet_class ? reading->meet_class(reading->context, class) : CTF_WANT_FIELDS;
}

struct error *reading_open(struct reading *reading, const struct ctf_reader_options *options)
{
	if (!options->path_count)
		return error_new(ERROR_USAGE, "name a trace's folder");
	signal(SIGPIPE, SIG_IGN);
	// A bar would garble lines that go to the same terminal.
	bool shares_terminal = reading->out && isatty(reading->out->fd);
	reading->may_show_progress = isatty(STDERR_FILENO) && !shares_terminal && !options->follow;
	reading->next_progress_ns = now_ns() + FIRST_PROGRESS_NS;

	struct ctf_reader_options with_callbacks = *options;
	with_callbacks.notify = on_notice;
	with_callbacks.meet_class = on_class;
	with_callbacks.tick = on_tick;
	with_callbacks.context = reading;
	return ctf_reader_open(&with_callbacks, &reading->reader);
}

int reading_finish(struct reading *reading)
{
	hide_progress(reading);
	return reading->loss.damage ? EXIT_READ_IN_PART : 0;
}

void reading_fini(struct reading *reading)
{
	auto_ctf_reader_close(&reading->reader);
	vector_foreach(warning, &reading->warnings)
		free((char *)*warning);
	vector_fini(&reading->warnings);
}
