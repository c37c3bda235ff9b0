/*
 * reservation.h
 *	  Blocks from reserve_keys(), which no table may show yet.
 */
#ifndef STARLOAD_SEQUENCE_RESERVATION_H
#define STARLOAD_SEQUENCE_RESERVATION_H

/* Call these before and after taking a block. */
extern void reservation_announce(Oid sequence);
extern void reservation_record(Oid sequence, int64 last_key);

extern bool reserved_by_others(Oid sequence);
extern bool reserved_here(Oid sequence, int64 *last_key);

#endif /* STARLOAD_SEQUENCE_RESERVATION_H */
