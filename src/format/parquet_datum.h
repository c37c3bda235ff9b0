/*
 * parquet_datum.h
 *	  Turning Parquet's values into PostgreSQL's.
 */
#ifndef STARLOAD_FORMAT_PARQUET_DATUM_H
#define STARLOAD_FORMAT_PARQUET_DATUM_H

#include "format/parquet_decode.h"
#include "format/reader.h"

/* Sets the datum or the text.  Returns NULL, or a sentence on what is wrong.
 */
typedef const char *(*DatumMaker)(const ParquetType *type, StoredValue stored,
								  FileValue *out);

typedef struct TypeReading
{
	DatumMaker make; /* NULL if the format has no such type */
	Oid type;
	int32 typmod;
	bool is_text; /* are values handed over as text, and not as Datums? */
	bool copies;  /* can a value take much memory of its own? */
} TypeReading;

extern TypeReading parquet_type_reading(const ParquetType *type);

#endif /* STARLOAD_FORMAT_PARQUET_DATUM_H */
