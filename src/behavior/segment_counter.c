/*
 * The funnel of each segment, with the median times to its steps.
 *
 * An entry is a row that matches step 1.  A user's rows are taken from the last to the first, so
 * that at each entry prospects.h knows how soon a chain from it reaches each step.  Those within
 * the window replace what the entry's segment had for that user, since an earlier start wins.  The
 * work for a row depends on the steps only, however many entries and segments there are.
 *
 * Invariant: a segment is in the list "entered" just when its level is not 0, and in the list
 * "tied" just when its reach is not 0.  Both lists are empty between users.
 */
#include "postgres.h"

#include "catalog/pg_type_d.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/sortsupport.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "compat.h"

#include "behavior/cells.h"
#include "behavior/detail.h"
#include "behavior/labels.h"
#include "behavior/medians.h"
#include "behavior/prospects.h"
#include "behavior/segment_counter.h"
#include "behavior/text_cast.h"
#include "behavior/tie.h"

#define NULL_SEGMENT 0

/* Stands for the reach of an entry that no later step needs, until the tie is complete. */
#define FULL_REACH (MAX_STEPS + 1)

enum SegmentColumn
{
	SEGMENT_NAME,
	SEGMENT_STEP,
	SEGMENT_USERS,
	SEGMENT_STEP_RATE,
	SEGMENT_TOTAL_RATE,
	SEGMENT_MEDIAN_TIME,
	SEGMENT_COLUMNS
};

typedef struct SegmentStep
{
	int64 users;
	uint64 elapsed; /* for the user at hand, if their level includes this step */
} SegmentStep;

typedef struct Segment
{
	uint32 number; /* that of its label, or NULL_SEGMENT */
	int level;	   /* of the user at hand */
	int reach;	   /* how far the open tie can take a chain that enters here */
	struct Segment *next_entered;
	struct Segment *next_tied;
	Datum value; /* only for the result */
	SegmentStep steps[FLEXIBLE_ARRAY_MEMBER];
} Segment;

typedef struct SegmentCounter
{
	UserCounter base;
	SegmentRule rule;
	LabelSet labels;
	List *segments; /* by number */
	ResultSize size;
	SampleLog times;  /* a series for each segment and step */
	uint32 *imported; /* the numbers here of the segments of the counter being imported */

	/* The user at hand.  The tie's rows lack the mark of step 1, which differs by segment. */
	Segment *entered;
	Segment *tied;
	Prospects prospects;
	Tie tie;
	Segment *segment_of_row[MAX_TIE_ROWS]; /* NULL if the tie's row is no entry */
} SegmentCounter;

/* The operator that sorts segments. */
Oid
segment_order(Oid type)
{
	Oid less_than = lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;

	if (!OidIsValid(less_than))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("segments of type %s cannot be put in order", format_type_be(type)),
				errhint("Cast \"segment\" to text."));
	return less_than;
}

static void
grow_result(SegmentCounter *counter, size_t name_size)
{
	int nsteps = counter->rule.funnel.nsteps;

	result_size_add(&counter->size, nsteps, (int64) name_size * nsteps, "funnel_by",
					"Use fewer segments, such as days in place of times.");
}

static pg_noinline void
add_segment(SegmentCounter *counter)
{
	MemoryContext caller = MemoryContextSwitchTo(counter->labels.context);
	Segment *segment =
		palloc0(offsetof(Segment, steps) + counter->rule.funnel.nsteps * sizeof(SegmentStep));

	segment->number = list_length(counter->segments);
	counter->segments = lappend(counter->segments, segment);
	MemoryContextSwitchTo(caller);
	if (segment->number != NULL_SEGMENT)
		grow_result(counter, label_token(&counter->labels, segment->number).size);
}

static inline Segment *
segment_numbered(SegmentCounter *counter, uint32 number)
{
	if (unlikely(number == list_length(counter->segments)))
		add_segment(counter);
	return list_nth(counter->segments, (int) number);
}

static pg_attribute_always_inline Segment *
segment_of_entry(SegmentCounter *counter, const uint8 *detail)
{
	return segment_numbered(counter, detail_has_label(detail)
										 ? label_number_of_detail(&counter->labels, detail)
										 : NULL_SEGMENT);
}

static inline uint64
series_of(const SegmentCounter *counter, uint32 segment, int step)
{
	return (uint64) segment * counter->rule.funnel.nsteps + step;
}

/* Takes an entry, from which the rows of its own time can go on to step "reach". */
static pg_attribute_always_inline void
enter(SegmentCounter *counter, Segment *segment, int64 at, int reach)
{
	Prospect prospect;
	int level = 0;

	prospect.longest = 0;
	prospect_improve(&prospect, &counter->prospects, 0, reach, at);
	for (; level < prospect.longest; level++)
	{
		if (!in_window(&counter->rule.funnel, at, prospect.end[level + 1]))
			break;
		segment->steps[level].elapsed = (uint64) prospect.end[level + 1] - (uint64) at;
	}
	if (segment->level == 0)
	{
		segment->next_entered = counter->entered;
		counter->entered = segment;
	}
	segment->level = Max(segment->level, level);
}

static void
add_tied_row(SegmentCounter *counter, const uint8 *detail)
{
	uint64 marks = detail_marks(detail);
	Segment *segment = marks & STEP_MARK(0) ? segment_of_entry(counter, detail) : NULL;
	bool kept = tie_add(&counter->tie, &counter->rule.funnel, marks & ~STEP_MARK(0));

	if (kept)
		counter->segment_of_row[counter->tie.nrows - 1] = segment;
	if (segment == NULL)
		return;
	if (segment->reach == 0)
	{
		segment->next_tied = counter->tied;
		counter->tied = segment;
	}
	segment->reach = Max(segment->reach, kept ? 1 : FULL_REACH);
}

static void
close_segment_tie(SegmentCounter *counter)
{
	const FunnelRule *rule = &counter->rule.funnel;
	Tie *tie = &counter->tie;
	uint8 reach[MAX_STEPS] = {0};

	tie_reach(tie, rule, reach);

	int full = rule->strict_increase || rule->nsteps == 1 ? 1 : reach[1];

	/* An entry that also matches a later step cannot serve as both. */
	for (int row = 0; row < tie->nrows; row++)
	{
		Segment *segment = counter->segment_of_row[row];

		if (segment != NULL && segment->reach < full)
		{
			int own = tie_reach_from_row(tie, rule, row);

			segment->reach = Max(segment->reach, own);
		}
	}
	for (; counter->tied != NULL; counter->tied = counter->tied->next_tied)
	{
		enter(counter, counter->tied, tie->at, Min(counter->tied->reach, full));
		counter->tied->reach = 0;
	}
	prospects_rewind(&counter->prospects, rule, tie->at, tie->marks, reach);
	tie->open = false;
	CHECK_FOR_INTERRUPTS();
}

static void
finish_user(SegmentCounter *counter)
{
	if (counter->tie.open)
		close_segment_tie(counter);
	for (; counter->entered != NULL; counter->entered = counter->entered->next_entered)
	{
		Segment *segment = counter->entered;

		for (int step = 0; step < segment->level; step++)
			segment->steps[step].users++;
		for (int step = 1; step < segment->level && counter->rule.time_type != INT8OID; step++)
			sample_log_add(&counter->times, (Sample){segment->steps[step].elapsed,
													 series_of(counter, segment->number, step)});
		segment->level = 0;
	}
	counter->prospects.can_grow = 0;
}

static void
count_segments(UserCounter *base, Event *events, size_t nevents, bool last)
{
	SegmentCounter *counter = (SegmentCounter *) base;
	Tie *tie = &counter->tie;

	events_sort(events, nevents);
	for (size_t i = nevents; i-- > 0;)
	{
		Event event = events[i];

		if (unlikely(tie->open) && tie->at != event.at)
			close_segment_tie(counter);
		if (unlikely(tie->open || (i > 0 ? events[i - 1].at == event.at : !last)))
		{
			if (!tie->open)
				tie_open(tie, event.at);
			add_tied_row(counter, event.detail);
			continue;
		}

		uint64 marks = detail_marks(event.detail);

		if (marks & STEP_MARK(0))
			enter(counter, segment_of_entry(counter, event.detail), event.at, 1);
		prospects_rewind(&counter->prospects, &counter->rule.funnel, event.at, marks, NULL);
	}
	if (last)
		finish_user(counter);
}

/* Part 0 has the segments and their users.  Each further part is a block of times. */
static bool
export_segments(UserCounter *base, int64 part, StringInfo out)
{
	SegmentCounter *counter = (SegmentCounter *) base;

	if (part > 0)
	{
		const Sample *samples;
		int length = sample_log_read(&counter->times, part - 1, &samples);

		if (length > 0)
			pq_sendbytes(out, (const char *) samples, length * (int) sizeof(Sample));
		else
			sample_log_clear(&counter->times);
		return length > 0;
	}
	pq_sendint32(out, list_length(counter->segments));
	for (int number = 0; number < list_length(counter->segments); number++)
	{
		if (number != NULL_SEGMENT)
			label_export(&counter->labels, number, out);
		for (int step = 0; step < counter->rule.funnel.nsteps; step++)
			pq_sendint64(out, segment_numbered(counter, number)->steps[step].users);
	}
	return true;
}

static void
import_segments(UserCounter *base, int64 part, StringInfo in)
{
	SegmentCounter *counter = (SegmentCounter *) base;
	int nsteps = counter->rule.funnel.nsteps;

	if (part > 0)
	{
		for (; in->cursor < in->len; in->cursor += sizeof(Sample))
		{
			Sample sample;

			memcpy(&sample, in->data + in->cursor, sizeof(Sample));
			sample.series = counter->imported[sample.series];
			sample_log_add(&counter->times, sample);
		}
		return;
	}

	uint32 nsegments = pq_getmsgint(in, sizeof(uint32));

	counter->imported =
		MemoryContextAlloc(counter->labels.context, (size_t) nsegments * nsteps * sizeof(uint32));
	for (uint32 theirs = 0; theirs < nsegments; theirs++)
	{
		Segment *segment = segment_numbered(
			counter, theirs == NULL_SEGMENT ? NULL_SEGMENT : label_import(&counter->labels, in));

		for (int step = 0; step < nsteps; step++)
		{
			segment->steps[step].users += pq_getmsgint64(in);
			counter->imported[series_of(counter, theirs, step)] =
				series_of(counter, segment->number, step);
		}
		CHECK_FOR_INTERRUPTS();
	}
}

UserCounter *
segment_counter_create(const SegmentRule *rule)
{
	SegmentCounter *counter = palloc0(sizeof(SegmentCounter));

	Assert(!rule->funnel.any_order);
	counter->base =
		(UserCounter){count_segments, export_segments, import_segments, .latest_first = true};
	counter->rule = *rule;
	counter->labels = label_set(rule->segment);
	counter->times = sample_log();
	add_segment(counter);
	return &counter->base;
}

/* As subtracting two timestamps gives it. */
static Datum
elapsed_interval(uint64 elapsed, Oid time_type)
{
	Interval *interval = palloc0(sizeof(Interval));

	interval->day = (int32) (time_type == DATEOID ? elapsed : elapsed / USECS_PER_DAY);
	interval->time = time_type == DATEOID ? 0 : (int64) (elapsed % USECS_PER_DAY);
	return IntervalPGetDatum(interval);
}

/* Halfway between the two, rounded as percentile_cont does. */
static Datum
median_interval(Middle middle, Oid time_type)
{
	Datum lower = elapsed_interval(middle.lower, time_type);
	Datum apart =
		DirectFunctionCall2(interval_mi, elapsed_interval(middle.upper, time_type), lower);

	return DirectFunctionCall2(interval_pl, lower,
							   DirectFunctionCall2(interval_mul, apart, Float8GetDatum(0.5)));
}

static int
compare_segments(const void *a, const void *b, void *order)
{
	const Segment *first = lfirst((const ListCell *) a);
	const Segment *second = lfirst((const ListCell *) b);

	return ApplySortComparator(first->value, first->number == NULL_SEGMENT, second->value,
							   second->number == NULL_SEGMENT, order);
}

/* The segments that somebody entered, in order, and with their values. */
static List *
sorted_segments(SegmentCounter *counter)
{
	SortSupportData order = {.ssup_cxt = CurrentMemoryContext,
							 .ssup_collation = counter->rule.segment.collation};
	List *sorted = list_copy_tail(counter->segments, NULL_SEGMENT + 1);
	Segment *unnamed = segment_numbered(counter, NULL_SEGMENT);
	ListCell *cell;

	foreach (cell, sorted)
	{
		Segment *segment = lfirst(cell);

		segment->value =
			token_value(&counter->labels.format, label_token(&counter->labels, segment->number));
	}
	if (unnamed->steps[0].users > 0)
	{
		grow_result(counter, 0);
		sorted = lappend(sorted, unnamed);
	}
	PrepareSortSupportFromOrderingOp(segment_order(counter->rule.segment.oid), &order);
	if (sorted != NIL)
		qsort_interruptible(sorted->elements, list_length(sorted), sizeof(ListCell),
							compare_segments, &order);
	return sorted;
}

/* The counter cannot be used afterwards. */
Datum
segment_counter_result(UserCounter *base, Oid cell_type)
{
	static const Oid types[SEGMENT_COLUMNS] = {TEXTOID,	   INT4OID,	   INT8OID,
											   NUMERICOID, NUMERICOID, INTERVALOID};
	SegmentCounter *counter = (SegmentCounter *) base;
	const int nsteps = counter->rule.funnel.nsteps;
	const Oid time_type = counter->rule.time_type;
	List *segments = sorted_segments(counter);
	const Middle *middles = find_medians(&counter->times, list_length(counter->segments) * nsteps);
	CellList cells = cells_begin(cell_columns(cell_type, types, SEGMENT_COLUMNS),
								 (int64) list_length(segments) * nsteps);
	TextCast cast = text_cast_from(counter->rule.segment.oid);
	ListCell *cell;

	foreach (cell, segments)
	{
		const Segment *segment = lfirst(cell);
		Datum values[SEGMENT_COLUMNS] = {0};
		bool nulls[SEGMENT_COLUMNS] = {[SEGMENT_NAME] = true};

		if (segment->number != NULL_SEGMENT)
			values[SEGMENT_NAME] = cast_to_text(&cast, segment->value, &nulls[SEGMENT_NAME]);
		for (int step = 0; step < nsteps; step++)
		{
			int64 users = segment->steps[step].users;
			Middle middle =
				step > 0 ? middles[series_of(counter, segment->number, step)] : (Middle){0};

			values[SEGMENT_STEP] = Int32GetDatum(step + 1);
			values[SEGMENT_USERS] = Int64GetDatum(users);
			values[SEGMENT_STEP_RATE] = rounded_rate(users, segment->steps[Max(step - 1, 0)].users,
													 &nulls[SEGMENT_STEP_RATE]);
			values[SEGMENT_TOTAL_RATE] =
				rounded_rate(users, segment->steps[0].users, &nulls[SEGMENT_TOTAL_RATE]);
			nulls[SEGMENT_MEDIAN_TIME] = users == 0 || time_type == INT8OID;
			if (!nulls[SEGMENT_MEDIAN_TIME])
				values[SEGMENT_MEDIAN_TIME] = median_interval(middle, time_type);
			cells_add(&cells, values, nulls);
		}
	}
	return cells_to_array(&cells);
}
