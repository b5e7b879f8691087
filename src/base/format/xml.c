#include "base/format/xml.h"

#include <assert.h>
#include <ctype.h>
#include <expat.h>
#include <string.h>

/* Expat 2.9 added these, and deprecated the functions that older releases have. */
#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#define XML_GetCurrentByteIndex64 XML_GetCurrentByteIndex
#endif

#define DEPTH_LIMIT 32
#define ELEMENT_LIMIT 200000

struct reader {
	struct arena *arena;
	XML_Parser parser;
	struct xml_element *parent;
	struct xml_element **link; /* where the next element goes */
	struct text text;
	int depth, count;
	const char *refusal;
};

static void refuse(struct reader *reader, const char *why)
{
	reader->refusal = reader->refusal ?: why;
	XML_StopParser(reader->parser, XML_FALSE);
}

static void add_leaf(struct reader *reader, char mark, const char *name, const char *text);

static bool is_about_schemas(const char *attribute)
{
	return strncmp(attribute, "xml", 3) == 0 || strchr(attribute, ':');
}

static void XMLCALL on_start(void *context, const char *name, const char **attributes)
{
	struct reader *reader = context;
	struct xml_element *element = ARENA_NEW(reader->arena, struct xml_element);
	*element = (struct xml_element){ .name = arena_strdup(reader->arena, name),
					 .line = XML_GetCurrentLineNumber64(reader->parser),
					 .parent = reader->parent };
	*reader->link = reader->parent = element;
	reader->link = &element->first_child;
	reader->text.length = 0;
	if (++reader->depth > DEPTH_LIMIT)
		refuse(reader, arena_printf(reader->arena, "elements are nested more than %d deep",
					    DEPTH_LIMIT));
	if (++reader->count > ELEMENT_LIMIT)
		refuse(reader, arena_printf(reader->arena, "there are more than %d elements",
					    ELEMENT_LIMIT));
	for (; attributes && *attributes && !reader->refusal; attributes += 2)
		if (!is_about_schemas(attributes[0]))
			add_leaf(reader, '@', attributes[0], attributes[1]);
}

static void XMLCALL on_text(void *context, const char *text, int length)
{
	struct reader *reader = context;
	// Expat hands text over a line at a time, or less.
	for (int i = 0; i < length && !reader->parent->text_line; i++)
		if (!isspace((unsigned char)text[i]))
			reader->parent->text_line = XML_GetCurrentLineNumber64(reader->parser);
	text_append(&reader->text, text, length);
}

static void XMLCALL on_end(void *context, const char *name)
{
	struct reader *reader = context;
	(void)name;
	const char *start = reader->text.length ? reader->text.bytes : "",
		   *end = start + reader->text.length;
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	struct xml_element *element = reader->parent;
	element->text = arena_strndup(reader->arena, start, end - start);
	reader->text.length = 0;
	reader->link = &element->next;
	reader->parent = element->parent;
	reader->depth--;
}

static void add_leaf(struct reader *reader, char mark, const char *name, const char *text)
{
	on_start(reader, arena_printf(reader->arena, "%c%s", mark, name), NULL);
	on_text(reader, text, strlen(text));
	on_end(reader, name);
}

static void XMLCALL on_instruction(void *context, const char *target, const char *data)
{
	struct reader *reader = context;
	if (reader->depth)
		add_leaf(reader, '?', target, data);
}

static void XMLCALL on_doctype(void *context, const char *name, const char *system_id,
			       const char *public_id, int has_subset)
{
	(void)name, (void)system_id, (void)public_id;
	if (has_subset)
		refuse(context, "a DOCTYPE with declarations is not supported");
}

/* Expat says what is wrong, but not what usually causes it. */
static const char *advice(const struct reader *reader, const char *bytes, size_t size)
{
	enum XML_Error code = XML_GetErrorCode(reader->parser);
	size_t at = XML_GetCurrentByteIndex64(reader->parser);
	if (reader->parent && (code == XML_ERROR_TAG_MISMATCH || code == XML_ERROR_NO_ELEMENTS))
		return arena_printf(reader->arena, "; <%s> of line %lu is still open",
				    reader->parent->name, reader->parent->line);
	if (code != XML_ERROR_INVALID_TOKEN)
		return "";
	if (at && at < size - 1 && memcmp(bytes + at - 1, "<--", 3) == 0)
		return "; a comment begins with <!--, not <--";
	return "; text must be UTF-8 or UTF-16, with any < or & escaped or inside <![CDATA[ ]]>";
}

struct error *xml_parse(struct arena *arena, const char *bytes, size_t size,
			struct xml_element **root)
{
	if (size > XML_SIZE_LIMIT)
		return error_new(ERROR_CORRUPT, "it is larger than %u MiB", XML_SIZE_LIMIT >> 20);
	// Given a name, Expat believes the byte-order mark over a declaration that an editor left
	// behind.
	XML_Parser parser =
		XML_ParserCreate(size && (unsigned char)*bytes >= 0xef ? "UTF-8" : NULL);
	struct reader reader = { .arena = arena, .parser = parser, .link = root };
	XML_SetUserData(parser, &reader);
	XML_SetElementHandler(parser, on_start, on_end);
	XML_SetCharacterDataHandler(parser, on_text);
	XML_SetProcessingInstructionHandler(parser, on_instruction);
	XML_SetStartDoctypeDeclHandler(parser, on_doctype);
	struct error *err = NULL;
	if (XML_Parse(parser, bytes, size, XML_TRUE) != XML_STATUS_OK)
		err = error_new(ERROR_CORRUPT, "line %lu: %s%s",
				(unsigned long)XML_GetCurrentLineNumber64(parser),
				reader.refusal ?: XML_ErrorString(XML_GetErrorCode(parser)),
				advice(&reader, bytes, size));
	XML_ParserFree(parser);
	text_fini(&reader.text);
	return err;
}

static struct xml_element *find_from(struct xml_element *element, const char *name)
{
	while (element && strcasecmp(element->name, name) != 0)
		element = element->next;
	if (element)
		element->is_read = true;
	return element;
}

struct xml_element *xml_child(struct xml_element *parent, const char *name)
{
	return parent ? find_from(parent->first_child, name) : NULL;
}

struct xml_element *xml_next(struct xml_element *element)
{
	return find_from(element->next, element->name);
}

const char *xml_text(struct xml_element *parent, const char *name)
{
	const struct xml_element *child = xml_child(parent, name);
	return child ? child->text : NULL;
}

struct error *xml_refuse_unread(const struct xml_element *parent)
{
	for (const struct xml_element *child = parent->first_child; child; child = child->next) {
		if (child->is_read || *child->name == '?')
			TRY(xml_refuse_unread(child));
		else if (*child->name == '@')
			return error_new(ERROR_CORRUPT, "line %lu: <%s> takes no attribute %s",
					 child->line, parent->name, child->name + 1);
		else
			return error_new(
				ERROR_CORRUPT,
				"line %lu: <%s> is not supported in <%s>, or is there twice",
				child->line, child->name, parent->name);
	}
	return NULL;
}

static void indent(struct xml_writer *writer)
{
	for (int i = 0; i < writer->depth; i++)
		text_append(&writer->text, "\t", 1);
}

void xml_put_line(struct xml_writer *writer, const char *markup)
{
	indent(writer);
	text_printf(&writer->text, "%s\n", markup);
}

void xml_open(struct xml_writer *writer, const char *name)
{
	assert(writer->depth < (int)ARRAY_SIZE(writer->open));
	indent(writer);
	text_printf(&writer->text, "<%s>\n", name);
	writer->open[writer->depth++] = name;
}

void xml_close(struct xml_writer *writer, int count)
{
	while (count--) {
		writer->depth--;
		indent(writer);
		text_printf(&writer->text, "</%s>\n", writer->open[writer->depth]);
	}
}

void xml_put(struct xml_writer *writer, const char *name, const char *text)
{
	if (!text)
		return;
	indent(writer);
	text_printf(&writer->text, "<%s>", name);
	for (; *text; text++) {
		const char *entity = *text == '<'    ? "&lt;"
				     : *text == '>'  ? "&gt;"
				     : *text == '&'  ? "&amp;"
				     : *text == '\r' ? "&#13;"
						     : NULL;
		text_append(&writer->text, entity ?: text, entity ? strlen(entity) : 1);
	}
	text_printf(&writer->text, "</%s>\n", name);
}
