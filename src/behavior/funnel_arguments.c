/*
 * The arguments of the funnel aggregates: the window, the mode, the steps and the exclusions.
 *
 * unless() only gives a boolean another type.  That is how an exclusion is told from a step, also
 * through a subquery or on another server, and why it cannot be used as a plain condition.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/builtins.h"

#include "table/extension.h"

#include "behavior/funnel_arguments.h"

PG_FUNCTION_INFO_V1(funnel_unless);
Datum
funnel_unless(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(PG_GETARG_BOOL(0));
}

static bool
is_exclusion(Oid type)
{
	return type != BOOLOID && OidIsValid(type) &&
		   strcmp(format_type_be_qualified(type),
				  psprintf("%s.funnel_exclusion", extension_schema())) == 0;
}

/* Checks the conditions, and sets nsteps and marks. */
static void
sort_out_conditions(FunctionCallInfo fcinfo, FunnelArguments *arguments)
{
	uint64 *marks = palloc(arguments->nconditions * sizeof(uint64));
	int nsteps = 0;

	for (int i = 0; i < arguments->nconditions; i++)
	{
		int arg = arguments->first_condition + i;
		bool exclusion = is_exclusion(get_fn_expr_argtype(fcinfo->flinfo, arg));

		if (exclusion && (nsteps == 0 || i == arguments->nconditions - 1))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("unless() cannot come %s", nsteps == 0 ? "first" : "last"),
					errdetail("It stands between two steps, and is not a step itself."));
		if (nsteps < MAX_STEPS)
			marks[i] = exclusion ? UNLESS_MARK(nsteps) : STEP_MARK(nsteps);
		if (!exclusion)
			require_condition(fcinfo, arg, "step", ++nsteps);
	}
	check_condition_count(nsteps, "step");
	arguments->nsteps = nsteps;
	arguments->marks = nsteps < arguments->nconditions ? marks : NULL;
}

/* For a transition function, or a final function with the same arguments. */
FunnelArguments
funnel_arguments(FunctionCallInfo fcinfo, int within_arg, int time_arg)
{
	FunnelArguments arguments = {.time_type =
									 getBaseType(get_fn_expr_argtype(fcinfo->flinfo, time_arg)),
								 .within_arg = within_arg,
								 .first_condition = time_arg + 1,
								 .varies = !argument_is_constant(fcinfo, within_arg)};

	if (get_fn_expr_argtype(fcinfo->flinfo, arguments.first_condition) == TEXTOID)
	{
		arguments.mode_arg = arguments.first_condition++;
		arguments.varies |= !argument_is_constant(fcinfo, arguments.mode_arg);
	}
	arguments.nconditions = PG_NARGS() - arguments.first_condition;
	sort_out_conditions(fcinfo, &arguments);
	return arguments;
}

static bool
is_word(const char *word, size_t length, const char *name)
{
	return length == strlen(name) && pg_strncasecmp(word, name, length) == 0;
}

static void
read_mode(const text *mode, FunnelRule *rule)
{
	const char *next = VARDATA_ANY(mode);
	const char *end = next + VARSIZE_ANY_EXHDR(mode);

	while (next < end)
	{
		const char *word = next;

		while (next < end && *next != ',' && !scanner_isspace(*next))
			next++;
		if (next == word)
			next++;
		else if (is_word(word, next - word, "strict_increase"))
			rule->strict_increase = true;
		else if (is_word(word, next - word, "consecutive"))
			rule->consecutive = true;
		else if (is_word(word, next - word, "any_order"))
			rule->any_order = true;
		else
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unknown funnel mode \"%.*s\"", (int) (next - word), word),
				errhint(
					"Use \"strict_increase\", \"consecutive\", both with a comma, or \"any_order\"."));
	}
}

/* "with" names what needs the steps in order. */
void
refuse_any_order(const FunnelRule *rule, const char *with)
{
	if (rule->any_order)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("mode \"any_order\" cannot be used with %s", with),
				errdetail("That needs the steps in order."));
}

FunnelRule
make_rule(NullableDatum within, Oid time_type, NullableDatum mode, int nsteps)
{
	FunnelRule rule = {.within = read_duration(within, time_type, "within"), .nsteps = nsteps};

	check_condition_count(nsteps, "step");
	if (!mode.isnull)
		read_mode(DatumGetTextPP(mode.value), &rule);
	if (rule.strict_increase || rule.consecutive)
		refuse_any_order(&rule, "another mode");
	return rule;
}

/* The rule of the current row. */
FunnelRule
read_funnel_rule(FunctionCallInfo fcinfo, const FunnelArguments *arguments)
{
	FunnelRule rule = make_rule(fcinfo->args[arguments->within_arg], arguments->time_type,
								arguments->mode_arg ? fcinfo->args[arguments->mode_arg] : NO_MODE,
								arguments->nsteps);

	rule.exclusions = arguments->marks != NULL;
	if (rule.exclusions)
		refuse_any_order(&rule, "unless()");
	return rule;
}
