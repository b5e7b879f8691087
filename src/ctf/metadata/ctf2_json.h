/*
 * What the two halves of the CTF 2 parser share: ctf2_fields.c reads field classes, ctf2.c the
 * rest.
 */
#pragma once

#include "ctf/metadata/metadata_build.h"

#include <json.h>

/** Each of these leaves *out alone if the key is absent, unless it is required. */
enum ctf2_presence {
	CTF2_OPTIONAL,
	CTF2_REQUIRED,
};

struct error *ctf2_get(json_object *object, const char *key, enum ctf2_presence presence,
		       json_type type, json_object **out);
struct error *ctf2_get_unsigned(json_object *object, const char *key, enum ctf2_presence presence,
				uint64_t *out);

/** *out lives as long as `object`. */
struct error *ctf2_get_text(json_object *object, const char *key, enum ctf2_presence presence,
			    const char **out);

/** `json` is a field class, or the name of an alias. */
struct error *ctf2_parse_field_class(struct ctf_metadata *metadata, json_object *json,
				     struct ctf_field *type);
