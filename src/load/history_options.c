/*
 * history_options.c
 *	  The "history" object of a load or of a lookup, parsed.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/numeric.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "load/history_options.h"

static void
report_wrong_type(const JsonMember *field, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" in history must be %s", field->name, expected));
}

/* NULL for a null. */
static char *
scalar_text(const JsonMember *field, const JsonbValue *value,
			const char *expected)
{
	if (value->type == jbvString)
		return json_string(value);
	if (value->type == jbvNumeric)
		return numeric_normalize(value->val.numeric);
	if (value->type == jbvBool)
		return value->val.boolean ? "true" : "false";
	if (value->type != jbvNull)
		report_wrong_type(field, expected);
	return NULL;
}

static List *
parse_current_values(const JsonMember *field)
{
	const char *expected =
		"an array of two different values, such as [\"Current\", \"Expired\"]";
	JsonbContainer *array = field->value.val.binary.data;
	char *open;
	char *ended;

	if (field->value.type == jbvNull)
		return NIL;
	if (field->value.type != jbvBinary || !JsonContainerIsArray(array) ||
		JsonContainerSize(array) != 2)
		report_wrong_type(field, expected);
	open =
		scalar_text(field, getIthJsonbValueFromContainer(array, 0), expected);
	ended =
		scalar_text(field, getIthJsonbValueFromContainer(array, 1), expected);
	if (strcmp(open ? open : "", ended ? ended : "") == 0)
		report_wrong_type(field, expected);
	return list_make2(open, ended);
}

static void
parse_inclusive(HistoryOptions *options, const JsonMember *field)
{
	char *text =
		scalar_text(field, &field->value, "true, false or an interval");
	bool truth = true;

	if (text == NULL)
		return;
	if (!parse_bool(text, &truth))
	{
		options->tick = text;
		truth = true;
	}
	options->inclusive = truth ? INCLUSIVE_YES : INCLUSIVE_NO;
}

/* history may be NULL. */
HistoryOptions
history_options_parse(Jsonb *history)
{
	enum
	{
		CURRENT,
		CURRENT_VALUES,
		INCLUSIVE,
		FIRST_FROM
	};
	static const char *const names[] = {"current", "current_values",
										"inclusive", "first_from", NULL};
	HistoryOptions options = {.is_empty = true};
	Bitmapset *seen = NULL;

	if (history == NULL)
		return options;
	if (!JB_ROOT_IS_OBJECT(history))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("history must be a JSON object"),
				errhint("For example: {\"inclusive\": true}."));

	foreach_ptr(const JsonMember, field, json_members(&history->root))
	{
		int n = parse_option(field->name, "a JSON key in history", names);

		if (bms_is_member(n, seen))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"%s\" in history is given twice", names[n]));
		seen = bms_add_member(seen, n);

		if (n == CURRENT)
			options.current = scalar_text(field, &field->value,
										  "the name of a column, or null");
		else if (n == CURRENT_VALUES)
			options.current_values = parse_current_values(field);
		else if (n == INCLUSIVE)
			parse_inclusive(&options, field);
		else
			options.first_from = scalar_text(field, &field->value, "a time");
	}
	options.is_empty = seen == NULL;
	options.has_current = bms_is_member(CURRENT, seen);
	return options;
}
