/*
 * Each connection's calendars, as the running statement's snapshot sees them.
 *
 * A new snapshot costs one look at the store's stamp.  Invalidation messages would not do: they
 * arrive at any moment, so a statement could change its answer halfway, or disagree with its own
 * parallel workers.  When the stamp differs, or the snapshot sees other changes of its own
 * transaction, everything is dropped at once, and calendars are laid out again as they are named.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/primnodes.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "calendar/cache.h"
#include "calendar/store.h"
#include "compat.h"

/* A name exactly as a caller wrote it. */
typedef struct Spelling
{
	const char *bytes;
	int length;
} Spelling;

typedef struct SpellingEntry
{
	Spelling spelling;
	char status;
	const void *meaning;
} SpellingEntry;

/* Names are a few bytes long and looked up for every row, so calls to libc would dominate. */
static inline uint32
spelling_hash(Spelling spelling)
{
	uint32 hash = 0;

	for (int i = 0; i < spelling.length; i++)
		hash = hash * 131 + (uint8) spelling.bytes[i];
	return ((uint64) hash * UINT64CONST(0x9E3779B97F4A7C15)) >> 32;
}

static inline bool
spelling_equal(Spelling a, Spelling b)
{
	if (a.length != b.length)
		return false;
	for (int i = 0; i < a.length; i++)
	{
		if (a.bytes[i] != b.bytes[i])
			return false;
	}
	return true;
}

#define SH_PREFIX spellings
#define SH_ELEMENT_TYPE SpellingEntry
#define SH_KEY_TYPE Spelling
#define SH_KEY spelling
#define SH_HASH_KEY(table, key) spelling_hash(key)
#define SH_EQUAL(table, a, b) spelling_equal(a, b)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* The cached calendars of one kind: holiday or fiscal. */
typedef struct CalendarShelf
{
	spellings_hash *spellings;
	bool is_read;
	List *definitions;
} CalendarShelf;

typedef const void *(*CalendarLoader)(const char *name, Snapshot snapshot);

static MemoryContext cache_context;
static CalendarShelf calendars;
static CalendarShelf fiscals;
static uint64 generation = 1; /* grows when they are emptied */

/* What the cache holds: a stamp, and this transaction's changes before some command. */
static uint64 cached_stamp;
static CommandId cached_own_changes;

/*
 * The snapshot that the cache was last checked against.  Transactions below one xmax can only
 * finish, so equal counts mean that the same ones are running.
 */
static struct
{
	TransactionId xmax; /* invalid if there is none */
	uint32 xcnt;
	int32 subxcnt;
	CommandId curcid;
} checked;

static void
empty_cache(void)
{
	calendars = fiscals = (CalendarShelf){0};
	generation++;
	MemoryContextReset(cache_context);
}

static void
at_transaction_event(XactEvent event, void *unused)
{
	checked.xmax = InvalidTransactionId;
	if (cached_own_changes != 0)
		empty_cache();
}

static void
at_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent,
						void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		checked.xmax = InvalidTransactionId;
}

static pg_noinline void
check_cache(Snapshot snapshot)
{
	if (!cache_context)
	{
		cache_context =
			AllocSetContextCreate(TopMemoryContext, "warehouse calendars", ALLOCSET_DEFAULT_SIZES);
		RegisterXactCallback(at_transaction_event, NULL);
		RegisterSubXactCallback(at_subtransaction_event, NULL);
	}

	uint64 stamp = store_read_stamp(snapshot);
	CommandId own_changes = Min(snapshot->curcid, store_written_before());

	if (stamp != cached_stamp || own_changes != cached_own_changes)
		empty_cache();
	cached_stamp = stamp;
	cached_own_changes = own_changes;

	checked.xmax = snapshot->xmax;
	checked.xcnt = snapshot->xcnt;
	checked.subxcnt = snapshot->subxcnt;
	checked.curcid = snapshot->curcid;
}

/* Reads a shelf's definitions, the first time they are needed. */
static List *
shelf_definitions(CalendarShelf *shelf, List *(*read)(Snapshot), Snapshot snapshot)
{
	if (!shelf->is_read)
	{
		MemoryContext caller = MemoryContextSwitchTo(cache_context);

		shelf->definitions = read(snapshot);
		shelf->is_read = true;
		MemoryContextSwitchTo(caller);
	}
	return shelf->definitions;
}

/* Bases go first, so that a calendar's own days win. */
static void
mark_days(Calendar *calendar, const ResolvedCalendar *level, Snapshot snapshot)
{
	const CalendarDefinition *definition = level->definition;
	ListCell *cell;

	if (level->base)
		mark_days(calendar, level->base, snapshot);
	if (definition->builtin)
		builtin_mark_days(definition->builtin, &calendar->table, &level->weekends);

	/* The amendments under its name are another calendar's. */
	if (definition->is_hidden)
		return;
	foreach (cell, store_read_amendments(definition->id.name, snapshot))
	{
		const CalendarAmendment *amendment = lfirst(cell);
		int label = 0;

		if (amendment->name)
		{
			label = builtin_label_limit + list_length(calendar->amendment_names);
			calendar->amendment_names = lappend(calendar->amendment_names, amendment->name);
		}
		workdays_mark(&calendar->table, &level->weekends, amendment->day, amendment->kind, label);
	}
}

static const void *
load_calendar(const char *name, Snapshot snapshot)
{
	List *definitions = shelf_definitions(&calendars, store_read_calendars, snapshot);
	const CalendarDefinition *definition = calendar_require(definitions, name);

	/* Other spellings share the calendar of the defined one. */
	if (strcmp(name, definition->id.name) != 0)
		return calendar_named(CStringGetTextDatum(definition->id.name));

	const ResolvedCalendar *resolved = calendar_resolve(definitions, definition);
	MemoryContext caller = MemoryContextSwitchTo(cache_context);
	Calendar *calendar = palloc0(sizeof(Calendar));

	calendar->name = definition->id.name;
	calendar->ended_by = resolved->ended_by;
	workdays_start(&calendar->table, resolved->range.first, resolved->range.last);
	mark_days(calendar, resolved, snapshot);
	workdays_finish(&calendar->table, &resolved->weekends);
	MemoryContextSwitchTo(caller);
	return calendar;
}

static const void *
load_fiscal(const char *name, Snapshot snapshot)
{
	return &fiscal_require(shelf_definitions(&fiscals, store_read_fiscals, snapshot), name)->rule;
}

static pg_noinline const void *
add_spelling(CalendarShelf *shelf, CalendarLoader load, const text *name, Snapshot snapshot)
{
	const char *string = text_to_cstring(name);
	const void *meaning = load(string, snapshot);
	Spelling spelling = {MemoryContextStrdup(cache_context, string), strlen(string)};
	bool found;

	if (!shelf->spellings)
		shelf->spellings = spellings_create(cache_context, 64, NULL);
	spellings_insert(shelf->spellings, spelling, &found)->meaning = meaning;
	return meaning;
}

static inline Snapshot
statement_snapshot(void)
{
	return likely(ActiveSnapshotSet()) ? GetActiveSnapshot() : GetTransactionSnapshot();
}

static inline bool
is_checked(Snapshot snapshot)
{
	return snapshot->xmax == checked.xmax && snapshot->xcnt == checked.xcnt &&
		   snapshot->subxcnt == checked.subxcnt && snapshot->curcid == checked.curcid;
}

static pg_attribute_always_inline const void *
look_up(CalendarShelf *shelf, CalendarLoader load, Datum datum)
{
	Snapshot snapshot = statement_snapshot();
	const text *name = (text *) DatumGetPointer(datum);

	if (unlikely(!is_checked(snapshot)))
		check_cache(snapshot);

	if (unlikely(VARATT_IS_EXTERNAL(name) || VARATT_IS_COMPRESSED(name)))
		name = DatumGetTextPP(datum);

	Spelling spelling = {VARDATA_ANY(name), VARSIZE_ANY_EXHDR(name)};
	SpellingEntry *entry = shelf->spellings ? spellings_lookup(shelf->spellings, spelling) : NULL;

	return likely(entry) ? entry->meaning : add_spelling(shelf, load, name, snapshot);
}

const Calendar *
calendar_named(Datum name)
{
	return look_up(&calendars, load_calendar, name);
}

const FiscalRule *
fiscal_named(Datum name)
{
	return look_up(&fiscals, load_fiscal, name);
}

static pg_noinline const void *
fill_call_site(CalendarShelf *shelf, CalendarLoader load, FunctionCallInfo fcinfo, int number)
{
	CalendarCallSite *site = calendar_call_site(fcinfo);
	const Node *call = fcinfo->flinfo->fn_expr;

	/* Not get_fn_expr_arg_stable(): a PL/pgSQL variable changes under one call site. */
	site->name_varies =
		!call || !IsA(call, FuncExpr) || !IsA(list_nth(((FuncExpr *) call)->args, number), Const);
	site->meaning = look_up(shelf, load, PG_GETARG_DATUM(number));
	site->generation = generation;
	return site->meaning;
}

static pg_attribute_always_inline const void *
look_up_argument(CalendarShelf *shelf, CalendarLoader load, FunctionCallInfo fcinfo, int number)
{
	const CalendarCallSite *site = fcinfo->flinfo->fn_extra;

	if (site && site->name_varies)
		return look_up(shelf, load, PG_GETARG_DATUM(number));
	if (likely(site && site->generation == generation && is_checked(statement_snapshot())))
		return site->meaning;
	return fill_call_site(shelf, load, fcinfo, number);
}

const Calendar *
calendar_argument(FunctionCallInfo fcinfo, int number)
{
	return look_up_argument(&calendars, load_calendar, fcinfo, number);
}

const FiscalRule *
fiscal_argument(FunctionCallInfo fcinfo, int number)
{
	return look_up_argument(&fiscals, load_fiscal, fcinfo, number);
}

const char *
calendar_day_name(const Calendar *calendar, const DayEntry *entry)
{
	if (entry->label == 0)
		return NULL;
	if (entry->label < builtin_label_limit)
		return builtin_label_text(entry->label);
	return list_nth(calendar->amendment_names, entry->label - builtin_label_limit);
}
