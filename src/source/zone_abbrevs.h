/*
 * zone_abbrevs.h
 *	  Reading time zone abbreviations as the session's zone writes them.
 */
#ifndef STARLOAD_SOURCE_ZONE_ABBREVS_H
#define STARLOAD_SOURCE_ZONE_ABBREVS_H

extern int use_abbrevs_of_session_zone(void);

#endif /* STARLOAD_SOURCE_ZONE_ABBREVS_H */
