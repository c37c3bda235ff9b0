/*
 * bulk_policy.h
 *	  Deciding whether rows may be written in bulk.
 */
#ifndef STARLOAD_WRITE_BULK_POLICY_H
#define STARLOAD_WRITE_BULK_POLICY_H

#include "base/statement.h"
#include "write/writer.h"

typedef struct BulkPolicy
{
	List *foreign_keys; /* ForeignKey, to check in place of their triggers */
	List
		*index_later; /* OIDs of empty tables that may be indexed afterwards */
} BulkPolicy;

extern BulkPolicy *bulk_policy(const WriterSpec *spec,
							   const Statement *insert);
extern bool bulk_suits_update(Relation table, int64 rows);

#endif /* STARLOAD_WRITE_BULK_POLICY_H */
