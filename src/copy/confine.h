/*
 * confine.h
 *	  Keeping a superuser's rights from the functions of another's table.
 */
#ifndef STARLOAD_COPY_CONFINE_H
#define STARLOAD_COPY_CONFINE_H

extern void confine_functions(Oid owner, void (*work)(void *arg), void *arg);
extern void confine_to_authors(bool only_immutable, void (*work)(void *arg),
							   void *arg);

#endif /* STARLOAD_COPY_CONFINE_H */
