/*
 * no_links.h
 *	  System calls on files that follow no symbolic link to a directory.
 */
#ifndef STARLOAD_FORMAT_NO_LINKS_H
#define STARLOAD_FORMAT_NO_LINKS_H

#include <dirent.h>
#include <sys/stat.h>

/* Like their namesakes, these return -1 or NULL, and set errno. */
extern int no_links_open(const char *path, int flags, mode_t mode);
extern int no_links_open_transient(const char *path, int flags, mode_t mode);
extern DIR *no_links_opendir(const char *path);
extern int no_links_stat(const char *path, struct stat *status);
extern int no_links_lstat(const char *path, struct stat *status);
extern int no_links_mkdir(const char *path, mode_t mode);
extern int no_links_rmdir(const char *path);
extern int no_links_unlink(const char *path);
extern int no_links_rename(const char *from, const char *to);
extern int no_links_link(const char *from, const char *to);

#endif /* STARLOAD_FORMAT_NO_LINKS_H */
