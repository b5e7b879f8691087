#include "cli/options/help.h"

#include <string.h>

#define LINE_WIDTH 100
#define WIDEST_TERM 32 /* the text of a wider one starts on the next line */

/* One paragraph, heading or entry of a list. Only entries have a term. */
struct block {
	enum row_kind kind;
	const char *term, *text;
	int indent;
	const struct option_row *option; /* if the entry is one */
};

/* The help of one command, before it is laid out. */
struct page {
	struct arena *arena;
	string_vector usages;
	command_vector verbs;
	option_row_vector rows;
	VECTOR(struct block) blocks;
};

static void page_fini(struct page *page)
{
	vector_fini(&page->usages);
	vector_fini(&page->verbs);
	vector_fini(&page->rows);
	vector_fini(&page->blocks);
	arena_free(page->arena);
}

static void add_block(struct page *page, enum row_kind kind, int indent, const char *term,
		      const char *text)
{
	vector_push(&page->blocks, (struct block){ kind, term, text, .indent = indent });
}

/* Either word may be NULL. */
static const char *join(struct page *page, const char *first, const char *second)
{
	if (!first || !second)
		return first ?: second;
	return arena_printf(page->arena, "%s %s", first, second);
}

static void add_option(struct page *page, const struct option_row *row)
{
	struct arena *arena = page->arena;
	const char *term = row->name ? arena_printf(arena, "--%s", row->name) : NULL;
	if (row->letter)
		term = arena_printf(arena, "-%c%s%s", row->letter, term ? ", " : "", term ?: "");
	term = row->need == VALUE_IF_JOINED ? arena_printf(arena, "%s[=%s]", term, row->value)
					    : join(page, term, row->value);
	const struct choice *choice = row->choices;
	const char *text = choice && !choice->help ? arena_printf(arena, "%s: %s", row->help,
								  choice_names(arena, choice))
						   : row->help;
	vector_push(&page->blocks,
		    (struct block){ ROW_OPTION, term, text, row->letter ? 2 : 6, row });
	for (; choice && choice->help; choice++)
		add_block(page, ROW_OPTION, 10, choice->name, choice->help);
}

static void add_rows(struct page *page, const struct option_row *table)
{
	table_flatten(table, &page->rows);
	vector_foreach(row, &page->rows) {
		if (row->kind != ROW_OPTION)
			add_block(page, row->kind, row->name ? 2 : 0, row->name, row->help);
		else if (row->help)
			add_option(page, row);
	}
}

static void page_init(struct page *page, const struct command *parent,
		      const struct command *command)
{
	const char *path =
		join(page, "tracelight", join(page, parent ? parent->name : NULL, command->name));
	char *forms = arena_strdup(page->arena,
				   command->usage ?: join(page, "[OPTIONS]", command->operands));
	for (const char *form; (form = strsep(&forms, "\n"));)
		vector_push(&page->usages, join(page, path, *form ? form : NULL));

	add_block(page, ROW_TEXT, 0, NULL,
		  command->about ?: arena_printf(page->arena, "%s.", command->summary));
	for (const struct choice *word = command->keywords; word && word->help; word++)
		add_block(page, ROW_TERM, 2, word->name, word->help);
	command_list_verbs(command, &page->verbs);
	vector_foreach(verb, &page->verbs)
		if ((*verb)->summary)
			add_block(page, ROW_TERM, 2, join(page, (*verb)->name, (*verb)->operands),
				  (*verb)->summary);
	add_rows(page, command->options);
}

/* The cursor is at `margin` already. Lines are broken at spaces, and at any newline in the text. */
static void print_wrapped(FILE *out, int margin, const char *text)
{
	for (;;) {
		int length = (int)strcspn(text, "\n"), room = LINE_WIDTH - margin;
		const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
		length = space ? (int)(space - text) : length;
		fprintf(out, "%.*s\n", length, text);
		if (!text[length])
			return;
		text += length + 1;
		fprintf(out, "%*s", margin, "");
	}
}

/* The entries of one kind line up, and a blank line comes between blocks of different kinds. */
static void print_blocks(FILE *out, const struct page *page)
{
	int margins[ROW_TEXT + 1] = { 0 };
	vector_foreach(block, &page->blocks) {
		int width = block->term ? block->indent + (int)strlen(block->term) : INT32_MAX;
		if (width <= WIDEST_TERM)
			margins[block->kind] = MAX(margins[block->kind], width + 2);
	}
	enum row_kind last = ROW_TEXT;
	vector_foreach(block, &page->blocks) {
		if (block > page->blocks.items &&
		    (!block->term || (block->kind != last && last != ROW_HEADING)))
			fputc('\n', out);
		last = block->kind;
		int margin = margins[block->kind];
		int width = fprintf(out, "%*s%s", block->indent, "", block->term ?: "");
		if (block->term && width + 2 > margin)
			fprintf(out, "\n%*s", margin, "");
		else
			fprintf(out, "%*s", margin - width, "");
		print_wrapped(out, margin, block->text);
	}
}

void help_print(FILE *out, const struct command *parent, const struct command *command)
{
	AUTO_FINI(page) page = { .arena = arena_new() };
	page_init(&page, parent, command);
	vector_foreach(usage, &page.usages)
		fprintf(out, "%-6s %s\n", usage == page.usages.items ? "Usage:" : "", *usage);
	fputc('\n', out);
	print_blocks(out, &page);
	if (command->verbs && command->name)
		fprintf(out, "\n'tracelight %s VERB --help' lists a verb's options.\n",
			command->name);
	else if (command->verbs)
		fputs("\n'tracelight COMMAND --help' lists a command's options.\n", out);
	if (command->examples) {
		fputc('\n', out);
		for (char *rest = arena_strdup(page.arena, command->examples); rest;)
			fprintf(out, "  %s\n", strsep(&rest, "\n"));
	}
	if (command->exit_status) {
		fputc('\n', out);
		print_wrapped(out, 0, join(&page, "Exit status:", command->exit_status));
	}
}

void help_print_rows(FILE *out, const struct option_row *table)
{
	AUTO_FINI(page) page = { .arena = arena_new() };
	add_rows(&page, table);
	print_blocks(out, &page);
	fflush(out);
}

static void describe_choices(json_object *out, const char *key, const struct choice *choices)
{
	json_object *all = member_object(out, key);
	for (; choices && choices->name; choices++)
		member_set_text(all, choices->name, choices->help ?: "");
}

static void describe_option(struct page *page, const struct option_row *row, json_object *out)
{
	json_object *spellings = member_list(out, "spellings");
	if (row->letter)
		list_add_text(spellings, arena_printf(page->arena, "-%c", row->letter));
	if (row->name)
		list_add_text(spellings, arena_printf(page->arena, "--%s", row->name));
	member_set_text(out, "help", row->help);
	member_set_flag(out, "takes_next_word", row->value && row->need != VALUE_IF_JOINED);
	member_set_text(out, "completes", row->completes);
	describe_choices(out, "choices", row->choices);
}

void help_describe(const struct command *parent, const struct command *command, json_object *out)
{
	static const char *const kinds[] = { [ROW_OPTION] = "entry",
					     [ROW_TERM] = "entry",
					     [ROW_HEADING] = "heading",
					     [ROW_TEXT] = "text" };
	AUTO_FINI(page) page = { .arena = arena_new() };
	page_init(&page, parent, command);
	member_set_text(out, "name", command->name);
	member_set_text(out, "summary", command->summary);
	member_set_texts(out, "usages", &page.usages);
	member_set_text(out, "examples", command->examples);
	member_set_text(out, "exit_status", command->exit_status);
	member_set_text(out, "completes", command->completes);
	describe_choices(out, "keywords", command->keywords);
	json_object *blocks = member_list(out, "blocks"), *options = member_list(out, "options"),
		    *verbs = member_list(out, "verbs");
	vector_foreach(block, &page.blocks) {
		json_object *entry = list_add_object(blocks);
		member_set_text(entry, "kind", kinds[block->kind]);
		member_set_text(entry, "term", block->term);
		member_set_text(entry, "text", block->text);
		if (block->option)
			describe_option(&page, block->option, list_add_object(options));
	}
	// A command whose program is missing has only its name.
	vector_foreach(verb, &page.verbs)
		if ((*verb)->summary || (*verb)->about)
			help_describe(command, *verb, list_add_object(verbs));
}
