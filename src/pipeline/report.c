/* Puts the facts that report.sql has gathered into the page, whose parts are compiled in. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "table/arguments.h"

/* report.html, with report.css and report.js in it.  It is ASCII. */
static const char page[] = {
#include "pipeline/report.inc"
	'\0'};

#define FACTS_GO_HERE "@facts@"

/* As ASCII, it means the same in any client encoding.  Without "<", it cannot end its element. */
static void
append_json(StringInfo html, const char *json)
{
	const unsigned char *next =
		(unsigned char *) pg_server_to_any(json, (int) strlen(json), PG_UTF8);

	for (; *next != '\0'; next += pg_utf_mblen(next))
	{
		pg_wchar code = utf8_to_unicode(next);

		if (code < 0x80 && code != '<')
			appendStringInfoChar(html, (char) code);
		else if (code < 0x10000)
			appendStringInfo(html, "\\u%04x", code);
		else
			appendStringInfo(html, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10),
							 0xDC00 + (code & 0x3FF));
	}
}

PG_FUNCTION_INFO_V1(warehouse_report_page);
Datum
warehouse_report_page(PG_FUNCTION_ARGS)
{
	const char *place = strstr(page, FACTS_GO_HERE);
	StringInfoData html;

	initStringInfo(&html);
	appendBinaryStringInfo(&html, page, (int) (place - page));
	append_json(&html, argument_require_text(fcinfo, 0, "facts"));
	appendStringInfoString(&html, place + strlen(FACTS_GO_HERE));
	PG_RETURN_TEXT_P(cstring_to_text_with_len(html.data, html.len));
}
