/*
 * formula.h
 *	  Keeping a spreadsheet from running text as a formula.
 */
#ifndef STARLOAD_FORMAT_FORMULA_H
#define STARLOAD_FORMAT_FORMULA_H

extern bool text_has_formula(const char *data, int length);
extern const char *guard_formulas(const char *data, int *length);

#endif /* STARLOAD_FORMAT_FORMULA_H */
