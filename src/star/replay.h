/*
 * replay.h
 *	  A source that is read once, and gives its rows several times.
 */
#ifndef STARLOAD_STAR_REPLAY_H
#define STARLOAD_STAR_REPLAY_H

#include "source/source.h"

extern RowSource *replay_source_create(RowSource *origin, int readings);

#endif /* STARLOAD_STAR_REPLAY_H */
