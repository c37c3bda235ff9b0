/*
 * survey.c
 *	  Learning from a dimension's rows how its history is written.
 *
 * The catalog does not say which date another tool wrote for "no end", nor
 * whether its versions end a day before the next begin.  A tool does the same
 * in every row, so a sample tells, and a small load stays cheap.  A sample
 * that shows nothing proves nothing, so the search then goes on.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/pg_inherits.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/settings.h"
#include "base/sql.h"
#include "join/join.h"
#include "load/business_key.h"
#include "load/survey.h"
#include "sequence/surrogate.h"

#define SAMPLED_ROWS 500
#define SAMPLED_MEMBERS 20

/* How far even a small load first looks for versions that have ended. */
#define MIN_SEARCHED_ROWS 5000

/* The pages at each end of a table that are searched beside a partial index.
 */
#define SEARCHED_PAGES 32

typedef struct OpenEnd
{
	NullableDatum end;
	int count;
} OpenEnd;

typedef struct OpenSurvey
{
	Relation table;
	const Validity *validity;
	List *ends; /* OpenEnd, each different */
} OpenSurvey;

typedef struct GapSurvey
{
	const Validity *validity;
	int nkeys;
	int64 searched_rows; /* 0 for all */
	int64 members;		 /* how many to ask for */
	bool is_complete;	 /* has it seen every ended version? */
	int64 ended; /* versions that another follows; the last shows nothing */
	int64 counts[NTICKS]; /* those that end each tick before the next */
} GapSurvey;

static bool
leads_an_index(Relation table, AttrNumber column)
{
	bool found = false;

	foreach_oid(oid, RelationGetIndexList(table))
	{
		Relation index = index_open(oid, AccessShareLock);

		found |= index->rd_index->indkey.values[0] == column &&
				 RelationGetIndexPredicate(index) == NIL;
		index_close(index, AccessShareLock);
	}
	return found;
}

/* A clause that puts the newest rows first; empty if that needs a sort. */
static char *
newest_first(Relation table, AttrNumber surrogate)
{
	if (surrogate == InvalidAttrNumber || !leads_an_index(table, surrogate))
		return "";
	return psprintf(" ORDER BY %s DESC",
					column_reference(RelationGetRelid(table), surrogate));
}

static char *
references(Relation table, List *columns)
{
	StringInfo list = makeStringInfo();

	foreach_int(column, columns)
		append_item(
			list, "%s",
			column_reference(RelationGetRelid(table), (AttrNumber) column));
	return list->data;
}

static uint64
run_query(const char *sql, RowCallback callback, void *arg)
{
	Snapshot snapshot = snapshot_take_latest();
	uint64 count =
		statement_run(statement_create(sql), snapshot, callback, arg);

	UnregisterSnapshot(snapshot);
	return count;
}

/* A row has the end, then each flag. */
static void
note_open_end(TupleTableSlot *row, void *arg)
{
	OpenSurvey *survey = arg;
	const Validity *validity = survey->validity;
	OpenEnd *found;

	slot_getallattrs(row);
	for (int i = 0; i < validity->nflags; i++)
		if (!row->tts_isnull[1 + i])
			flag_check_spelling(survey->table, &validity->flags[i],
								row->tts_values[1 + i]);
	if (end_moment(validity, row->tts_values[0], row->tts_isnull[0]) !=
		MOMENT_OPEN)
		return;

	foreach_ptr(OpenEnd, known, survey->ends)
		if (known->end.isnull == row->tts_isnull[0] &&
			(known->end.isnull || known->end.value == row->tts_values[0]))
		{
			known->count++;
			return;
		}
	found = palloc(sizeof(OpenEnd));
	*found = (OpenEnd){{row->tts_values[0], row->tts_isnull[0]}, 1};
	survey->ends = lappend(survey->ends, found);
}

/*
 * Without a default, take the commonest open end; and see that flags of text
 * are Y and N.  Rows such as the unknown member, below key 1, are written by
 * hand and do not count.
 */
void
survey_open_versions(Relation table, Validity *validity, AttrNumber surrogate)
{
	Oid relid = RelationGetRelid(table);
	List *columns = list_make1_int(validity->to);
	OpenSurvey survey = {table, validity};
	bool has_text_flag = false;
	char *query;
	uint64 count;
	int most = 0;

	for (int i = 0; i < validity->nflags; i++)
	{
		columns = lappend_int(columns, validity->flags[i].column->attnum);
		has_text_flag |= validity->flags[i].spelling_is_assumed;
	}
	if (validity->has_default_end && !has_text_flag)
		return;

	query = psprintf(
		"SELECT %s FROM %s t WHERE %s", references(table, columns),
		relation_name(relid),
		surrogate != InvalidAttrNumber &&
				type_can_be_surrogate(column_of(table, surrogate)->atttypid) ?
			psprintf("%s OPERATOR(pg_catalog.>=) 1",
					 column_reference(relid, surrogate)) :
			"true");
	count = run_query(psprintf("%s%s LIMIT %d", query,
							   newest_first(table, surrogate), SAMPLED_ROWS),
					  note_open_end, &survey);
	if (validity->has_default_end)
		return;
	if (survey.ends == NIL && count == SAMPLED_ROWS)
		(void) run_query(
			psprintf(
				"%s AND (%s OPERATOR(pg_catalog.<) '%d-01-01') IS NOT TRUE LIMIT %d",
				query, column_reference(relid, validity->to), FIRST_OPEN_YEAR,
				SAMPLED_MEMBERS),
			note_open_end, &survey);

	foreach_ptr(const OpenEnd, known, survey.ends)
		if (known->count > most)
		{
			most = known->count;
			validity->open_end = known->end.value;
			validity->open_end_is_null = known->end.isnull;
		}
}

static void
want_member(TupleTableSlot *row, void *arg)
{
	TableRead *read = arg;

	slot_getallattrs(row);
	table_read_want(read, row->tts_values, row->tts_isnull, &read->layout,
					read->key_columns);
}

/*
 * Ask for members that have an ended version among the table's first rows.
 * UPDATE moves rows to the end, so ask for the newest rows' members too.
 */
static void
want_some_members(TableRead *read, Relation table, GapSurvey *survey,
				  List *key, AttrNumber surrogate)
{
	char *name = relation_name(read->spec.relid);
	char *columns = references(table, key);
	char *order = newest_first(table, surrogate);
	int64 found = (int64) run_query(
		psprintf(
			"SELECT %s FROM (SELECT %s FROM %s t LIMIT %s) t WHERE %s OPERATOR(pg_catalog.<) '%d-01-01' LIMIT %lld",
			columns, references(table, read->spec.columns), name,
			survey->searched_rows ?
				psprintf("%lld", (long long) survey->searched_rows) :
				"ALL",
			column_reference(read->spec.relid, survey->validity->to),
			FIRST_OPEN_YEAR, (long long) survey->members),
		want_member, read);

	survey->is_complete =
		survey->searched_rows == 0 && found < survey->members;
	if (*order != '\0' &&
		leads_an_index(table, (AttrNumber) linitial_int(key)))
		(void) run_query(psprintf("SELECT %s FROM %s t%s LIMIT %d", columns,
								  name, order, SAMPLED_MEMBERS),
						 want_member, read);
}

/* A member's versions come in order.  Its payload is the last one's end. */
static void
note_gaps(RowBatch *batch, KeyEntry **entries, void *arg)
{
	GapSurvey *survey = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *times = batch_values(batch, row) + survey->nkeys;
		const bool *nulls = batch_nulls(batch, row) + survey->nkeys;
		KeyEntry *entry = entries[row];
		Moment *end;
		int tick;

		if (entry == NULL)
			continue;
		end = entry_payload(entry);
		tick = entry->mark ?
				   validity_tick_between(survey->validity, *end,
										 start_moment(times[0], nulls[0])) :
				   NO_TICK;
		if (tick != NO_TICK)
			survey->counts[tick]++;
		survey->ended += entry->mark;

		entry->mark =
			end_moment(survey->validity, times[1], nulls[1]) != MOMENT_OPEN;
		*end = DatumGetInt64(times[1]);
	}
}

static void
sample_gaps(GapSurvey *survey, Relation table, List *key, AttrNumber surrogate)
{
	const Validity *validity = survey->validity;
	List *times = list_make2_int(validity->from, validity->to);
	TableReadSpec spec = {
		.relid = RelationGetRelid(table),
		.columns = list_concat_copy(key, times),
		.nkeys = survey->nkeys,
		.order_by =
			psprintf("%s NULLS FIRST, %s",
					 column_reference(RelationGetRelid(table), validity->from),
					 column_reference(RelationGetRelid(table), validity->to)),
		.snapshot = snapshot_take_latest(),
	};
	TableRead *read = table_read_create(&spec);
	JoinSpec members = {
		.build = {&read->layout, read->key_columns, note_gaps},
		.probe = {&read->layout, read->key_columns},
		.nparts = survey->nkeys,
		.payload_size = sizeof(Moment),
		.memory = join_memory_create(memory_budget()),
		.arg = survey,
	};
	KeyJoin *join = join_create(&members);

	/* A partial index has only open versions, which show no gaps. */
	read->spec.span = validity_span(validity, MOMENT_OPEN);
	read->spec.span.needs_ended = true;
	read->spec.span.ignores_overlaps = true;
	if (read->selective)
		want_some_members(read, table, survey, key, surrogate);
	survey->is_complete |= !read->selective;
	table_read_run(read, join_build, join);
	join_finish(join);
	UnregisterSnapshot(spec.snapshot);
}

static GapSurvey
survey_gaps(Relation table, const Validity *validity, List *key,
			AttrNumber surrogate, int64 searched_rows)
{
	GapSurvey survey = {validity, list_length(key), searched_rows,
						SAMPLED_MEMBERS};

	sample_gaps(&survey, table, key, surrogate);
	while (survey.ended == 0 && !survey.is_complete)
	{
		survey.members *= survey.searched_rows == 0 ? SAMPLED_MEMBERS : 1;
		survey.searched_rows = 0;
		sample_gaps(&survey, table, key, surrogate);
	}
	return survey;
}

/* If "inclusive" leaves the tick unsaid, take the table's commonest. */
void
survey_tick(Relation table, Validity *validity, List *key,
			AttrNumber surrogate)
{
	GapSurvey survey;
	int64 most = 0;

	if (!validity->tick_is_assumed)
		return;
	survey = survey_gaps(table, validity, key, surrogate, 0);
	for (int i = 0; i < NTICKS; i++)
		if (survey.counts[i] > most)
		{
			most = survey.counts[i];
			validity->tick = validity_ticks[i];
		}
}

typedef struct EndVote
{
	const Validity *validity;
	int lead; /* of exclusive ends over inclusive ones */
} EndVote;

/* A row has a version's end, and the start of its member's current one. */
static void
count_end(TupleTableSlot *row, void *arg)
{
	EndVote *vote = arg;
	Moment end;
	Moment start;

	slot_getallattrs(row);
	end = DatumGetInt64(row->tts_values[0]);
	start = start_moment(row->tts_values[1], row->tts_isnull[1]);
	if (end == start)
		vote->lead++;
	else if (validity_tick_between(vote->validity, end, start) != NO_TICK)
		vote->lead--;
}

/*
 * If only a partial index has the key, it takes a scan to find a member's
 * versions.  But an ended version is often the one before the current, which
 * the index does find.  Do most such versions end just where that one starts?
 */
static bool
current_versions_adjoin(Relation table, const Validity *validity, List *key)
{
	Oid relid = RelationGetRelid(table);
	VersionSpan span = validity_span(validity, MOMENT_OPEN);
	VersionIndexes indexes = version_indexes(relid, key, &span);
	TableReadSpec current = {relid, key, list_length(key),
							 .condition = indexes.predicate};
	EndVote vote = {validity};
	StringInfo names = makeStringInfo();
	RowLayout layout;
	BlockNumber pages;
	char *ended;

	if (indexes.has_all || indexes.predicate == NULL || has_subclass(relid) ||
		!table_is_plain_heap(table))
		return false;
	pages = RelationGetNumberOfBlocks(table);
	if (pages <= 2 * SEARCHED_PAGES)
		return false;

	for (int i = 0; i < current.nkeys; i++)
		append_item(names, "c%d", i);
	layout = read_query_layout(&current, table);
	ended =
		psprintf("SELECT %1$s, %2$s FROM %3$s t"
				 " WHERE %2$s OPERATOR(pg_catalog.<) '%4$d-01-01' AND t.ctid",
				 references(table, key), column_reference(relid, validity->to),
				 relation_name(relid), FIRST_OPEN_YEAR);
	(void) run_query(
		psprintf("SELECT w.ends, (SELECT %s %s) FROM ("
				 "%s OPERATOR(pg_catalog.>) '(%u,0)' UNION ALL "
				 "%s OPERATOR(pg_catalog.<) '(%d,0)' LIMIT %d) w (%s, ends)",
				 column_reference(relid, validity->from),
				 read_query_member_rows(&current, &layout), ended,
				 pages - SEARCHED_PAGES, ended, SEARCHED_PAGES,
				 2 * SAMPLED_MEMBERS, names->data),
		count_end, &vote);
	return vote.lead > 0;
}

/* Before a load ends versions, fail if the stored ends look inclusive. */
void
survey_refuse_inclusive_ends(Relation table, const Validity *validity,
							 List *key, AttrNumber surrogate, int64 staged)
{
	GapSurvey survey;
	int64 early = 0;

	if (validity->inclusive != INCLUSIVE_UNSAID ||
		current_versions_adjoin(table, validity, key))
		return;
	survey = survey_gaps(table, validity, key, surrogate,
						 MIN_SEARCHED_ROWS + staged / 8);
	for (int i = 0; i < NTICKS; i++)
		early += survey.counts[i];
	if (early > survey.ended / 2)
		validity_ask_inclusive(
			RelationGetRelid(table),
			psprintf(
				"Of %lld ended versions that were examined and have a successor, %lld end a day or a tick before it starts.",
				(long long) survey.ended, (long long) early));
}
