/* D's own variables, subroutines and actions. Each family is a file with a table. */
#pragma once

#include "record/dlang/check.h"
#include "record/dlang/generate.h"

struct builtin {
	const char *name; /* NULL ends a table */
	/*
	 * A letter for each argument or subscript: n is a number, c a constant one, s a string, v
	 * any value and @ an aggregation. Those after | are optional, and * allows any more,
	 * unchecked.
	 */
	const char *parameters;
	const struct type *type;
	/** A number goes to R0, and a string to `to`. */
	void (*generate)(struct generator *generator, const struct node *node, struct place to);
	/** What the parameters cannot say. May be NULL. */
	struct error *(*check)(struct checker *checker, struct node *node);
	/* For `generate` and `check`. */
	const char *runtime;
	int detail;
};

extern const struct builtin context_variables[], process_variables[];
extern const struct builtin string_functions[], memory_functions[], stack_functions[],
	output_functions[], aggregation_functions[], process_functions[];

extern const struct type type_psinfo_pointer, type_lwpsinfo_pointer, type_siginfo_pointer;
extern const struct type type_user_stack;

/** NULL if there is none. */
const struct builtin *builtin_find(const char *name, bool is_function);
void builtin_list(bool are_functions, string_vector *names);
/** An error if DTrace has this name and we do not. */
struct error *builtin_refuse_absent(const struct node *node);

struct error *check_call(struct checker *checker, struct node *node);
struct error *check_builtin(struct checker *checker, struct node *node,
			    const struct builtin *builtin);
struct error *check_parameters(struct checker *checker, struct node *node, const char *parameters);

/** `@name[keys] = function(...)` */
struct error *check_aggregating(struct checker *checker, struct node *node);
void generate_aggregating(struct generator *generator, const struct node *node);
struct error *check_aggregation_name(struct checker *checker, struct node *node);
bool is_aggregating_function(const char *name);

void generate_view_member(struct generator *generator, const struct node *node, struct place to);
void declare_views(struct script *script);
void generate_stack(struct generator *generator, const struct type *type, struct place slot);

/** Give the node an action, with room for `slot_limit` slots. */
struct action *action_new(struct checker *checker, struct node *node, enum action_kind kind,
			  uint32_t slot_limit);
/** Record the node's value. With `as_text`, characters in memory count as a string. */
struct error *action_add_slot(struct action *action, const struct node *node, bool as_text);
/** Fill in the node's action. */
void generate_action(struct generator *generator, const struct node *node, struct place to);

/** Whether a conversion can print a value of the type. */
struct error *check_conversion(const struct node *at, const struct conversion *conversion,
			       const struct type *type);
struct error *check_format(struct checker *checker, const struct node *text, struct format *out);
struct error *check_destructive(struct checker *checker, struct node *node);
