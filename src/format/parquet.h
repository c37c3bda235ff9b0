/*
 * parquet.h
 *	  The numbers and structures of the Parquet format.
 *
 * A file is a series of row groups, then a footer that describes them.  A row
 * group has a chunk for each column, and a chunk is a series of pages.  The
 * footer and each page's header are Thrift structures.  The numbers here are
 * those of parquet.thrift in the format's specification.
 */
#ifndef STARLOAD_FORMAT_PARQUET_H
#define STARLOAD_FORMAT_PARQUET_H

#include "datatype/timestamp.h"

/* It begins the file, and ends it after the footer's length. */
#define PARQUET_MAGIC "PAR1"
#define PARQUET_MAGIC_LENGTH 4

/*
 * Under this key the footer may record PostgreSQL's types: a JSON object from
 * each column's name to its type's.  Other programs keep it when they drop or
 * reorder columns, so positions would not do.
 */
#define PARQUET_TYPES_KEY "pg_starload.types"

/* From Parquet's epoch, 1970, to PostgreSQL's. */
#define PARQUET_EPOCH_DAYS (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE)
#define PARQUET_EPOCH_USECS (PARQUET_EPOCH_DAYS * USECS_PER_DAY)

/* DuckDB's convention.  Their negatives are -infinity. */
#define PARQUET_INFINITE_DATE PG_INT32_MAX
#define PARQUET_INFINITE_TIMESTAMP PG_INT64_MAX

typedef enum ParquetPhysical
{
	PARQUET_BOOLEAN,
	PARQUET_INT32,
	PARQUET_INT64,
	PARQUET_INT96,
	PARQUET_FLOAT,
	PARQUET_DOUBLE,
	PARQUET_BYTE_ARRAY,
	PARQUET_FIXED_LEN_BYTE_ARRAY
} ParquetPhysical;

/* The fields of the union LogicalType. */
typedef enum ParquetLogical
{
	LOGICAL_NONE = 0,
	LOGICAL_STRING = 1,
	LOGICAL_MAP = 2,
	LOGICAL_LIST = 3,
	LOGICAL_ENUM = 4,
	LOGICAL_DECIMAL = 5,
	LOGICAL_DATE = 6,
	LOGICAL_TIME = 7,
	LOGICAL_TIMESTAMP = 8,
	LOGICAL_INTERVAL = 9, /* reserved: only a converted type can say this */
	LOGICAL_INTEGER = 10,
	LOGICAL_NULL = 11,
	LOGICAL_JSON = 12,
	LOGICAL_BSON = 13,
	LOGICAL_UUID = 14,
	LOGICAL_FLOAT16 = 15
} ParquetLogical;

/* The older way to give a logical type. */
typedef enum ParquetConverted
{
	CONVERTED_UTF8,
	CONVERTED_MAP,
	CONVERTED_MAP_KEY_VALUE,
	CONVERTED_LIST,
	CONVERTED_ENUM,
	CONVERTED_DECIMAL,
	CONVERTED_DATE,
	CONVERTED_TIME_MILLIS,
	CONVERTED_TIME_MICROS,
	CONVERTED_TIMESTAMP_MILLIS,
	CONVERTED_TIMESTAMP_MICROS,
	CONVERTED_UINT_8,
	CONVERTED_UINT_16,
	CONVERTED_UINT_32,
	CONVERTED_UINT_64,
	CONVERTED_INT_8,
	CONVERTED_INT_16,
	CONVERTED_INT_32,
	CONVERTED_INT_64,
	CONVERTED_JSON,
	CONVERTED_BSON,
	CONVERTED_INTERVAL
} ParquetConverted;

/* The fields of the union TimeUnit. */
typedef enum ParquetUnit
{
	PARQUET_MILLIS = 1,
	PARQUET_MICROS = 2,
	PARQUET_NANOS = 3
} ParquetUnit;

typedef enum ParquetRepetition
{
	PARQUET_REQUIRED,
	PARQUET_OPTIONAL,
	PARQUET_REPEATED
} ParquetRepetition;

typedef enum ParquetEncoding
{
	ENCODING_PLAIN = 0,
	ENCODING_PLAIN_DICTIONARY = 2,
	ENCODING_RLE = 3,
	ENCODING_BIT_PACKED = 4,
	ENCODING_DELTA_BINARY_PACKED = 5,
	ENCODING_DELTA_LENGTH_BYTE_ARRAY = 6,
	ENCODING_DELTA_BYTE_ARRAY = 7,
	ENCODING_RLE_DICTIONARY = 8,
	ENCODING_BYTE_STREAM_SPLIT = 9
} ParquetEncoding;

typedef enum ParquetCodec
{
	CODEC_UNCOMPRESSED,
	CODEC_SNAPPY,
	CODEC_GZIP,
	CODEC_LZO,
	CODEC_BROTLI,
	CODEC_LZ4, /* with Hadoop's framing, or without: writers differ */
	CODEC_ZSTD,
	CODEC_LZ4_RAW
} ParquetCodec;

typedef enum ParquetPageType
{
	PARQUET_DATA_PAGE,
	PARQUET_INDEX_PAGE,
	PARQUET_DICTIONARY_PAGE,
	PARQUET_DATA_PAGE_V2
} ParquetPageType;

/* How values are stored, and what they mean. */
typedef struct ParquetType
{
	ParquetPhysical physical;
	int length; /* of a FIXED_LEN_BYTE_ARRAY */
	ParquetLogical logical;
	int precision; /* of a decimal */
	int scale;
	int bits;			   /* of an integer */
	ParquetUnit unit;	   /* of a time or timestamp */
	int duration_unit;	   /* in nanoseconds, if Arrow says that it is one */
	bool is_signed;		   /* of an integer */
	bool is_utc;		   /* of a time or timestamp */
	bool implies_utc;	   /* of a timestamp with only the older annotation */
	bool cuts_nanoseconds; /* has the caller allowed that? */
} ParquetType;

/* The numbers of fields, with an enum for each Thrift structure. */
enum FileMetaDataField
{
	FOOTER_VERSION = 1,
	FOOTER_SCHEMA = 2,
	FOOTER_NUM_ROWS = 3,
	FOOTER_ROW_GROUPS = 4,
	FOOTER_KEY_VALUES = 5,
	FOOTER_CREATED_BY = 6,
	FOOTER_COLUMN_ORDERS = 7
};

enum KeyValueField
{
	KEY_VALUE_KEY = 1,
	KEY_VALUE_VALUE = 2
};

enum SchemaElementField
{
	ELEMENT_TYPE = 1,
	ELEMENT_TYPE_LENGTH = 2,
	ELEMENT_REPETITION = 3,
	ELEMENT_NAME = 4,
	ELEMENT_NUM_CHILDREN = 5,
	ELEMENT_CONVERTED_TYPE = 6,
	ELEMENT_SCALE = 7,
	ELEMENT_PRECISION = 8,
	ELEMENT_LOGICAL_TYPE = 10
};

enum DecimalTypeField
{
	DECIMAL_TYPE_SCALE = 1,
	DECIMAL_TYPE_PRECISION = 2
};

/* TimestampType has the same. */
enum TimeTypeField
{
	TIME_TYPE_IS_UTC = 1,
	TIME_TYPE_UNIT = 2
};

enum IntTypeField
{
	INT_TYPE_BITS = 1,
	INT_TYPE_IS_SIGNED = 2
};

enum RowGroupField
{
	ROW_GROUP_COLUMNS = 1,
	ROW_GROUP_TOTAL_BYTE_SIZE = 2,
	ROW_GROUP_NUM_ROWS = 3,
	ROW_GROUP_FILE_OFFSET = 5,
	ROW_GROUP_COMPRESSED_SIZE = 6
};

enum ColumnChunkField
{
	COLUMN_CHUNK_FILE_PATH = 1,
	COLUMN_CHUNK_FILE_OFFSET = 2,
	COLUMN_CHUNK_META_DATA = 3,
	COLUMN_CHUNK_CRYPTO_METADATA = 8
};

enum ColumnMetaDataField
{
	COLUMN_META_TYPE = 1,
	COLUMN_META_ENCODINGS = 2,
	COLUMN_META_PATH = 3,
	COLUMN_META_CODEC = 4,
	COLUMN_META_NUM_VALUES = 5,
	COLUMN_META_UNCOMPRESSED_SIZE = 6,
	COLUMN_META_COMPRESSED_SIZE = 7,
	COLUMN_META_DATA_PAGE_OFFSET = 9,
	COLUMN_META_DICTIONARY_PAGE_OFFSET = 11,
	COLUMN_META_STATISTICS = 12
};

enum PageHeaderField
{
	PAGE_HEADER_TYPE = 1,
	PAGE_HEADER_UNCOMPRESSED_SIZE = 2,
	PAGE_HEADER_COMPRESSED_SIZE = 3,
	PAGE_HEADER_CRC = 4,
	PAGE_HEADER_DATA = 5,
	PAGE_HEADER_DICTIONARY = 7,
	PAGE_HEADER_DATA_V2 = 8
};

/* DictionaryPageHeader has the first two. */
enum DataPageHeaderField
{
	DATA_PAGE_NUM_VALUES = 1,
	DATA_PAGE_ENCODING = 2,
	DATA_PAGE_DEFINITION_ENCODING = 3,
	DATA_PAGE_REPETITION_ENCODING = 4
};

enum DataPageHeaderV2Field
{
	DATA_PAGE_V2_NUM_VALUES = 1,
	DATA_PAGE_V2_ENCODING = 4,
	DATA_PAGE_V2_DEFINITION_LENGTH = 5,
	DATA_PAGE_V2_REPETITION_LENGTH = 6,
	DATA_PAGE_V2_IS_COMPRESSED = 7
};

#endif /* STARLOAD_FORMAT_PARQUET_H */
