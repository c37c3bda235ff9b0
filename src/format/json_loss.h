/*
 * json_loss.h
 *	  Finding the arrays and rows that would not come back from JSON.
 */
#ifndef STARLOAD_FORMAT_JSON_LOSS_H
#define STARLOAD_FORMAT_JSON_LOSS_H

extern bool to_json_loses(Oid type, Datum value);

#endif /* STARLOAD_FORMAT_JSON_LOSS_H */
