/*
 * bulk_policy.h
 *	  Deciding whether rows may be written in bulk.
 */
#ifndef STARLOAD_WRITE_BULK_POLICY_H
#define STARLOAD_WRITE_BULK_POLICY_H

#include "base/statement.h"
#include "write/writer_spec.h"

typedef struct BulkPolicy
{
	Oid target;
	List *leaves; /* OIDs of the surveyed tables that store rows */
	List
		*trigger_keys; /* OIDs of the foreign keys that their triggers check */
	List *foreign_keys;	 /* ForeignKey: those to check after the rows */
	List *keys_first;	 /* ForeignKey: those that must be found met before */
	bool fires_triggers; /* has the user any AFTER triggers? */
	List *index_later;	 /* OIDs of empty leaves that may be indexed last */
} BulkPolicy;

extern BulkPolicy *bulk_policy(const WriterSpec *spec,
							   const Statement *insert);
extern void bulk_policy_require_leaf(const BulkPolicy *policy, Relation leaf);

#endif /* STARLOAD_WRITE_BULK_POLICY_H */
