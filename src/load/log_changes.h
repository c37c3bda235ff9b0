/*
 * log_changes.h
 *	  A member's staged changes, as match_log.c merges them with its versions.
 */
#ifndef STARLOAD_LOAD_LOG_CHANGES_H
#define STARLOAD_LOAD_LOG_CHANGES_H

#include "load/match.h"

typedef enum ChangeOutcome
{
	CHANGE_NEW,
	CHANGE_EXISTS,
	CHANGE_CORRECTS,
	CHANGE_COMPLETES
} ChangeOutcome;

/* What is staged for a key and a time: new values, a delete, or both. */
typedef struct Change
{
	struct Change *older;
	ChosenRow winner; /* the values if it writes, or else the delete */
	Moment start;
	Moment end;
	ChangeOutcome outcome;
	bool writes;
	bool deletes;
	bool is_late;	/* does it add or correct a version before the newest? */
	bool is_first;	/* is it older than all else of its member? */
	bool is_return; /* is it a copy of the next, for a member that returns? */
} Change;

/* An entry's payload.  Its mark is set once the changes are in order. */
typedef struct MemberChanges
{
	Change *changes;   /* newest first */
	Change *unsettled; /* the first that the merge has not passed */
	Moment newer;	   /* the time of the change or version passed last */
	Moment earliest;   /* that of the change passed last */
	ChosenRow newest;  /* the row that "overwrite" columns are taken from */
	bool in_target;
	bool was_inferred; /* is its only stored version an inferred row? */
	bool after_delete; /* was a delete passed last? */
} MemberChanges;

typedef struct LogMatch
{
	Match match;
	Spool *rows;
	StagedRow row;					 /* space to assemble one */
	int64 nchanges;					 /* in this round */
	struct NewVersion *new_versions; /* room for one for each */
	int64 nversions;
} LogMatch;

extern void log_note_staged(RowBatch *batch, KeyEntry **entries, void *arg);
extern void log_unpack(LogMatch *log, const ChosenRow *winner);
extern MemberChanges *log_ordered_member(LogMatch *log, KeyEntry *entry);
extern Change *log_first_write(Change *change, Moment before);
extern void log_inherit_forward(Match *match, const MemberChanges *member,
								Moment from);
extern StagedRow *log_version_row(LogMatch *log, const MemberChanges *member,
								  const Change *change);
extern void log_take_newest_from(LogMatch *log, MemberChanges *member,
								 const TargetRow *target);
extern void log_add_return(LogMatch *log, MemberChanges *member,
						   const TargetRow *newest);

/* log_first_version.c */
extern Moment log_first_change_time(Match *match, const MemberChanges *member,
									const TargetRow *target);

#endif /* STARLOAD_LOAD_LOG_CHANGES_H */
