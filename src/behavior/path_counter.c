/*
 * How many users began with each sequence of events.
 *
 * The sequences form a tree, in which each is a child of the one without its last event.  A user
 * walks down from the root, and is counted at the node where they stop.  Only names that are on
 * some path are kept, so memory follows the result and not the rows.
 *
 * Invariant: a node's number is greater than its parent's.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/array.h"

#include "compat.h"

#include "behavior/cells.h"
#include "behavior/detail.h"
#include "behavior/labels.h"
#include "behavior/path_counter.h"

#define ROOT 0
#define FIRST_CAPACITY 16

/* Names are numbered as they come, so the first are likely to be the most common. */
#define COMMON_NAMES 8

/* Sorts rows of one time by their names. */
#define ST_SORT sort_by_name
#define ST_ELEMENT_TYPE Event
#define ST_COMPARE(a, b) compare_token_bytes(detail_label((a)->detail), detail_label((b)->detail))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

enum PathColumn
{
	PATH_EVENTS,
	PATH_USERS,
	PATH_COLUMNS
};

typedef struct PathNode
{
	uint32 parent;
	uint32 name; /* of its last event; 0 for the root */
	int depth;
	uint32 size; /* of all its names */
	int64 stopped;
	int64 users;			   /* those who stopped here or further down; only for the result */
	uint32 next[COMMON_NAMES]; /* where each of the first names leads, or ROOT if not yet known */
} PathNode;

/* How far the user at hand has come. */
typedef struct Walk
{
	uint32 node;
	bool has_ended;
	int64 previous; /* the time of the row before, once the path has begun */
} Walk;

typedef struct PathCounter
{
	UserCounter base;
	PathRule rule;
	LabelSet names;
	TokenSet numbers; /* of the nodes, by their parent and name */
	PathNode *nodes;
	uint32 capacity;
	ResultSize size;
	Walk walk;
} PathCounter;

static pg_noinline void
add_node(PathCounter *counter, uint32 number, uint32 parent, uint32 name)
{
	if (number == counter->capacity)
	{
		counter->capacity *= 2;
		counter->nodes = repalloc(counter->nodes, counter->capacity * sizeof(PathNode));
	}

	uint32 size = counter->nodes[parent].size + label_token(&counter->names, name).size;

	result_size_add(&counter->size, 1, size, "paths",
					"Use a smaller depth, or fewer kinds of event.");
	counter->nodes[number] = (PathNode){parent, name, counter->nodes[parent].depth + 1, size};
}

static inline uint32
child_of(PathCounter *counter, uint32 parent, uint32 name)
{
	static const TokenFormat integers = {TOKEN_INTEGER};
	uint32 known = counter->numbers.count;
	uint32 number = token_set_add(&counter->numbers, &integers,
								  (Token){(uint64) parent << 32 | name, .size = sizeof(uint64)});

	if (unlikely(number > known))
		add_node(counter, number, parent, name);
	return number;
}

/* A repeat of the node's own event leads back to it. */
static inline uint32
node_after(PathCounter *counter, uint32 node, uint32 name)
{
	if (likely(name <= COMMON_NAMES && counter->nodes[node].next[name - 1] != ROOT))
		return counter->nodes[node].next[name - 1];

	uint32 next = name == counter->nodes[node].name ? node : child_of(counter, node, name);

	if (name <= COMMON_NAMES)
		counter->nodes[node].next[name - 1] = next;
	return next;
}

/* Sorts the events that have the time of the first, and returns their end. */
static pg_noinline Event *
sort_tie(Event *first, const Event *end)
{
	Event *after = first;

	while (after < end && after->at == first->at)
		after++;
	sort_by_name(first, after - first);
	return after;
}

static void
count_path(UserCounter *base, Event *events, size_t nevents, bool last)
{
	PathCounter *counter = (PathCounter *) base;
	const Event *end = events + nevents, *sorted = events;
	Walk walk = counter->walk;

	events_sort(events, nevents);
	for (Event *event = events; event < end && !walk.has_ended; event++)
	{
		if (unlikely(event + 1 < end && event[1].at == event->at) && event >= sorted)
			sorted = sort_tie(event, end);
		if (walk.node == ROOT)
		{
			if (!(detail_marks(event->detail) & PATH_STARTS))
				continue;
		}
		else if ((uint64) event->at - (uint64) walk.previous > counter->rule.gap)
		{
			walk.has_ended = true;
			break;
		}
		walk.previous = event->at;
		walk.node =
			node_after(counter, walk.node, label_number_of_detail(&counter->names, event->detail));
		walk.has_ended = counter->nodes[walk.node].depth == counter->rule.depth;
	}
	counter->nodes[walk.node].stopped += last;
	counter->walk = last ? (Walk){ROOT} : walk;
}

static bool
export_paths(UserCounter *base, int64 part, StringInfo out)
{
	const PathCounter *counter = (PathCounter *) base;

	pq_sendint32(out, counter->numbers.count);
	for (uint32 number = 1; number <= counter->numbers.count; number++)
	{
		pq_sendint32(out, counter->nodes[number].parent);
		label_export(&counter->names, counter->nodes[number].name, out);
		pq_sendint64(out, counter->nodes[number].stopped);
	}
	return false;
}

static void
import_paths(UserCounter *base, int64 part, StringInfo in)
{
	PathCounter *counter = (PathCounter *) base;
	uint32 count = pq_getmsgint(in, sizeof(uint32));
	uint32 *ours = palloc((count + 1) * sizeof(uint32));

	ours[ROOT] = ROOT;
	for (uint32 theirs = 1; theirs <= count; theirs++)
	{
		uint32 parent = pq_getmsgint(in, sizeof(uint32));

		Assert(parent < theirs);
		ours[theirs] = child_of(counter, ours[parent], label_import(&counter->names, in));
		counter->nodes[ours[theirs]].stopped += pq_getmsgint64(in);
		CHECK_FOR_INTERRUPTS();
	}
	pfree(ours);
}

UserCounter *
path_counter_create(const PathRule *rule)
{
	PathCounter *counter = palloc(sizeof(PathCounter));

	Assert(rule->depth >= 1 && rule->depth <= MAX_DEPTH);
	*counter = (PathCounter){.base = {count_path, export_paths, import_paths},
							 .rule = *rule,
							 .names = label_set(EVENT_NAME_TYPE),
							 .numbers = token_set(0),
							 .nodes = palloc0(FIRST_CAPACITY * sizeof(PathNode)),
							 .capacity = FIRST_CAPACITY};
	return &counter->base;
}

static void
sum_up_users(PathCounter *counter)
{
	PathNode *nodes = counter->nodes;

	for (uint32 number = ROOT; number <= counter->numbers.count; number++)
		nodes[number].users = nodes[number].stopped;
	for (uint32 number = counter->numbers.count; number > ROOT; number--)
		nodes[nodes[number].parent].users += nodes[number].users;
}

/* Most users first; then by the first name that differs, or the shorter path first. */
static int
compare_paths(const void *first, const void *second, void *arg)
{
	const PathCounter *counter = arg;
	const PathNode *nodes = counter->nodes;
	const PathNode *a = &nodes[*(const uint32 *) first];
	const PathNode *b = &nodes[*(const uint32 *) second];
	int longer = a->depth - b->depth;

	if (a->users != b->users)
		return a->users > b->users ? -1 : 1;
	while (a->depth > b->depth)
		a = &nodes[a->parent];
	while (b->depth > a->depth)
		b = &nodes[b->parent];
	if (a == b)
		return longer;
	while (a->parent != b->parent)
	{
		a = &nodes[a->parent];
		b = &nodes[b->parent];
	}
	return compare_token_bytes(label_token(&counter->names, a->name),
							   label_token(&counter->names, b->name));
}

Datum
path_counter_result(UserCounter *base, Oid cell_type)
{
	static const Oid types[PATH_COLUMNS] = {TEXTARRAYOID, INT8OID};
	PathCounter *counter = (PathCounter *) base;
	const LabelSet *names = &counter->names;
	const uint32 count = counter->numbers.count;
	CellList cells = cells_begin(cell_columns(cell_type, types, PATH_COLUMNS), count);
	Datum *texts = palloc((names->set.count + 1) * sizeof(Datum));
	uint32 *order = palloc(count * sizeof(uint32));

	for (uint32 name = 1; name <= names->set.count; name++)
		texts[name] = token_value(&names->format, label_token(names, name));
	sum_up_users(counter);
	for (uint32 i = 0; i < count; i++)
		order[i] = i + 1;
	qsort_interruptible(order, count, sizeof(uint32), compare_paths, counter);

	for (uint32 i = 0; i < count; i++)
	{
		const PathNode *node = &counter->nodes[order[i]];
		Datum path[MAX_DEPTH];

		for (const PathNode *step = node; step->depth > 0; step = &counter->nodes[step->parent])
			path[step->depth - 1] = texts[step->name];

		ArrayType *events = construct_array(path, node->depth, TEXTOID, -1, false, TYPALIGN_INT);
		Datum values[PATH_COLUMNS] = {PointerGetDatum(events), Int64GetDatum(node->users)};
		bool nulls[PATH_COLUMNS] = {0};

		cells_add(&cells, values, nulls);
		pfree(events);
	}
	return cells_to_array(&cells);
}
