/* `tracelight sql`: runs queries and dot commands, on traces or on a ClickHouse server. */
#include "analysis/fleet/clickhouse.h"
#include "analysis/fleet/schema.h"
#include "analysis/sql/database.h"
#include "analysis/sql/lexer.h"
#include "cli/command.h"
#include "cli/options/help.h"
#include "cli/query/sql_prompt.h"
#include "cli/read/fleet_access.h"
#include "cli/second_program.h"
#include "print/reports/summary_output.h"
#include "trace/pack_file.h"

/* What .help shows, and --help too. */
static const struct option_row dot_commands[] = {
	TERM(".tables", "List the tables"),
	TERM(".columns TABLE", "List a table's columns"),
	TERM(".mode FORMAT", "table, csv or json, from here on"),
	TERM(".quit", "End"),
	TEXT("The tables are events, one for each name of event (in double quotes, as \"app:reply\"), "
	     "threads, syscalls, spans, thread_states, allocations, samples, stacks, io, sleeps, "
	     "lock_waits, lock_holds and coverage. Times are in nanoseconds. Beside SQLite's functions "
	     "there are percentile(x, percent), median(x), trace_start(), trace_end(), time_text(ts) "
	     "and time_ns('12:30:01.5')."),
	{ 0 },
};

struct sql_job {
	const char *query; /* NULL for standard input */
	struct trace_set_options traces;
	struct scoped_reading input; /* for its rules, its progress bar and a fleet's loss */
	const char *fleet_url;
	struct database *database; /* NULL if `fleet` is set */
	struct clickhouse *fleet;
	struct sink out;
	struct result_printer printer;
	bool was_damaged;
};

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int number)
{
	(void)number;
	is_interrupted = true;
}

static void on_warning(void *context, const char *message)
{
	struct sql_job *job = context;
	progress_bar_hide(&job->input.reading.bar);
	notice("warning: %s", message);
}

static bool on_progress(void *context, double progress)
{
	struct sql_job *job = context;
	if (progress >= 0 && progress_bar_is_due(&job->input.reading.bar))
		progress_bar_show(&job->input.reading.bar, progress);
	return !is_interrupted;
}

static struct error *set_mode(struct sql_job *job, const char *name)
{
	static const char *const names[] = {
		[RESULT_TABLE] = "table", [RESULT_CSV] = "csv", [RESULT_JSON] = "json"
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i]) == 0) {
			job->printer.format = (enum result_format)i;
			return NULL;
		}
	return error_new(ERROR_FAILED, ".mode takes table, csv or json");
}

static bool is_uninterrupted(void)
{
	return !is_interrupted;
}

static struct error *query_fleet(struct sql_job *job, const char *sql)
{
	AUTO_FREE char *copy = xstrdup(sql);
	sql_lex(&(struct sql_lexer){ 0 }, copy);
	return fleet_access->send(
		job->fleet, &(struct clickhouse_request){ .sql = trim(copy, " \t\r\n;"),
							  .receiver = &job->printer.receiver,
							  .settings = "&database=" FLEET_DATABASE,
							  .proceed = is_uninterrupted });
}

static struct error *list_columns(struct sql_job *job, const char *table)
{
	if (!*table)
		return error_new(ERROR_FAILED, "name a table, as in .columns events");
	if (job->database)
		return database_list_columns(job->database, table, &job->printer.receiver);
	AUTO_TEXT struct text sql = { 0 };
	text_printf(&sql, "SELECT name, type FROM system.columns"
			  " WHERE database = '" FLEET_DATABASE "' AND table = ");
	fleet_access->quote(&sql, table);
	return query_fleet(job, sql.bytes);
}

static struct error *run_dot_command(struct sql_job *job, const char *line)
{
	AUTO_FREE char *copy = xstrdup(line);
	char *argument = trim(copy, " \t\r\n;");
	const char *command = strsep(&argument, " \t");
	argument = argument ? trim(argument, " \t\"'") : "";
	if (strcasecmp(command, ".mode") == 0)
		return set_mode(job, argument);
	if (strcasecmp(command, ".columns") == 0 || strcasecmp(command, ".schema") == 0)
		return list_columns(job, argument);
	if (strcasecmp(command, ".tables") == 0 && job->fleet)
		return query_fleet(job, "SHOW TABLES");
	if (strcasecmp(command, ".tables") == 0)
		database_list_tables(job->database, &job->printer.receiver);
	else if (strcasecmp(command, ".help") == 0)
		help_print_rows(stdout, dot_commands);
	else
		return error_new(ERROR_FAILED, "there is no command %s; .help lists them", command);
	return NULL;
}

/* Rows and the bar cannot share a terminal. */
static void before_rows(void *context)
{
	struct sql_job *job = context;
	if (isatty(job->out.fd))
		progress_bar_stop(&job->input.reading.bar);
}

static struct error *run_query(struct sql_job *job, const char *sql)
{
	progress_bar_start(&job->input.reading.bar);
	struct error *err =
		job->fleet ? fleet_access->tell_lacks(job->fleet, sql) ?: query_fleet(job, sql)
			   : database_run(job->database, sql, &job->printer.receiver);
	progress_bar_hide(&job->input.reading.bar);
	sink_flush(&job->out);
	const struct loss_totals *loss =
		job->fleet ? &job->input.reading.traces.loss : database_loss(job->database);
	AUTO_FREE char *lost = loss_totals_text(loss);
	if (lost && !err)
		notice("warning: events were lost, so the answer lacks them (%s)", lost);
	job->was_damaged |= loss->damage > 0;
	return err;
}

static struct error *run_text(void *context, const char *text)
{
	struct sql_job *job = context;
	struct error *err = *text == '.' ? run_dot_command(job, text) : run_query(job, text);
	return error_first(err, sink_finish(&job->out, "standard output"));
}

static bool names_trace(const char *word)
{
	return S_ISDIR(path_status("%s", word).st_mode) || is_pack_file(word);
}

static struct error *take_operands(struct sql_job *job, const char *const *words, size_t count)
{
	if (job->fleet_url) {
		bool has_query = count && !names_trace(words[count - 1]);
		job->query = has_query ? words[count - 1] : NULL;
		job->input.traces = (struct ctf_reader_options){ .paths = words,
								 .path_count = count - has_query };
		return NULL;
	}
	if (count > 1 && !names_trace(words[count - 1]))
		job->query = words[--count];
	if (!count || (strchr(words[0], ' ') && !names_trace(words[0])))
		return error_new(ERROR_USAGE, "name a trace's folder, and then the query");
	job->traces.traces.paths = words;
	job->traces.traces.path_count = count;
	return NULL;
}

#define OPTIONS_TYPE struct sql_job
static const struct option_row rows[] = {
	{ "csv", 0, NULL, "A header row, then the rows", TO(printer.format), .number = RESULT_CSV },
	{ "json", 0, NULL, "An array of objects", TO(printer.format), .number = RESULT_JSON },
	{ "span", 0, SPAN_RULE, SPAN_RULE_HELP, TO_WITH(input.reading, take_span_rule) },
	{ "clickhouse", 0, "URL",
	  "The query is in that server's SQL, and of all that was loaded there", TO(fleet_url) },
	TEXT(CLICKHOUSE_ACCOUNT_HELP),
	HEADING("In place of a query:"),
	INCLUDE(dot_commands),
	{ 0 },
};

static struct error *parse(struct command_line *line, struct sql_job *job)
{
	// A query that starts with a comment is no option.
	const char *last = line->argv[line->argc - 1];
	bool ends_with_comment = strncmp(last, "--", 2) == 0 && strpbrk(last, "\r\n");
	line->argc -= ends_with_comment;
	TRY(options_parse(line, job));
	line->argc += ends_with_comment;
	return take_operands(job, line->operands, line->operand_count + ends_with_comment);
}

static void sql_job_fini(struct sql_job *job)
{
	auto_database_close(&job->database);
	if (job->fleet)
		fleet_access->close(job->fleet);
	scoped_reading_fini(&job->input);
	sink_fini(&job->out);
}

static struct error *run(struct command_line *line)
{
	AUTO_FINI(sql_job) job = {
		.out = sink_over(STDOUT_FILENO),
		.traces = { .rules = &job.input.reading.rules,
			    .warn = on_warning,
			    .proceed = on_progress,
			    .context = &job },
	};
	job.printer = result_printer_make(&job.out, RESULT_TABLE);
	job.printer.before_rows = before_rows;
	job.printer.context = &job;
	TRY(parse(line, &job));
	if (job.fleet_url && !fleet_access)
		return clickhouse_program_run(line);
	signal(SIGPIPE, SIG_IGN);
	TRY(job.fleet_url ? fleet_access->open(job.fleet_url, &job.input, &job.fleet)
			  : database_open(&job.traces, false, &job.database));

	if (!job.query && isatty(STDIN_FILENO))
		sigaction(SIGINT, &(struct sigaction){ .sa_handler = on_interrupt }, NULL);
	TRY(job.query ? run_text(&job, job.query)
		      : prompt_run(&(struct prompt){ .run = run_text,
						     .context = &job,
						     .is_interrupted = &is_interrupted }));
	line->status = job.was_damaged ? EXIT_READ_IN_PART : 0;
	return NULL;
}

const struct command sql_command = {
	.name = "sql",
	.summary = "Ask anything of a trace in SQL",
	.usage = "[OPTIONS] TRACE... [QUERY]\n[OPTIONS] --clickhouse URL [QUERY]",
	.about =
		"Run SQL on traces. With no QUERY, statements come from a prompt or standard input.",
	.examples = "tracelight sql t 'SELECT name, count(*) FROM events GROUP BY name'",
	.exit_status =
		"0 on success; 3 if a part could not be read; 1 if a query failed; 2 for wrong usage.",
	.options = rows,
	.completes = COMPLETE_TRACES,
	.run = run,
};
