/*
 * How the two parsers build the model. A parser describes types as trees of fields, which may share
 * branches. Each scope is then instantiated, as a tree of its own, and added to its class.
 */
#pragma once

#include "ctf/metadata/metadata.h"

/** Where the metadata says that a length or a selector is. */
struct ctf_location {
	enum {
		CTF_FROM_SCOPE,	  /* from the root of `scope` */
		CTF_FROM_PARENT,  /* CTF 2: from the structure around the dependent field */
		CTF_FROM_NEAREST, /* TSDL: from the nearest structure or earlier scope that has it
				   */
		CTF_FROM_ENV,	  /* TSDL: a constant of the environment */
	} origin;
	enum ctf_scope scope;
	const char **names; /* declared names; NULL steps out of a structure */
	size_t name_count;
};

/** Where the decoder finds that length or selector. */
struct ctf_link {
	const struct ctf_field *field;
	uint32_t depth; /* how many arrays are around `field` */
	/*
	 * If the path goes through a variant, `field` is that variant, and this has the rest of the
	 * path for each of its options.
	 */
	const struct ctf_link **by_option;
};

#define corrupt(...) error_new(ERROR_CORRUPT, __VA_ARGS__)

struct error *tsdl_parse(struct ctf_metadata *metadata, const char *text, size_t length);
struct error *ctf2_parse(struct ctf_metadata *metadata, const char *text, size_t length);

/** Fails once the model has outgrown CTF_MAX_METADATA_BYTES. */
struct error *ctf_metadata_check_size(const struct ctf_metadata *metadata);

struct error *ctf_check_alignment(uint64_t bits);

/** A scope of its own from a structure type. NULL gives NULL. */
struct error *ctf_scope_instantiate(struct ctf_metadata *metadata, const struct ctf_field *type,
				    struct ctf_field **scope);

/** Give `root` its slots, from *slot_count on, and resolve its locations. Sets scopes[scope]. */
struct error *ctf_scope_link(struct ctf_metadata *metadata, const struct ctf_field **scopes,
			     enum ctf_scope scope, struct ctf_field *root, uint32_t *slot_count);

struct error *ctf_metadata_add_clock(struct ctf_metadata *metadata,
				     const struct ctf_clock *declared, int64_t offset_s,
				     __int128 offset_cycles);
struct ctf_clock *ctf_clock_find(const struct ctf_metadata *metadata, const char *name);

struct error *ctf_metadata_set_header(struct ctf_metadata *metadata, struct ctf_field *header);

/** In these two, `scopes` is indexed by enum ctf_scope and holds instantiated fields. */
struct error *ctf_metadata_add_stream_class(struct ctf_metadata *metadata, uint64_t id,
					    const struct ctf_clock *clock,
					    struct ctf_field **scopes);
struct error *ctf_metadata_add_event_class(struct ctf_metadata *metadata,
					   struct ctf_stream_class *stream_class,
					   const struct ctf_event_class *declared,
					   struct ctf_field **scopes);
