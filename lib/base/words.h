/* Lists of words, such as a command. */
#ifndef EVENER_BASE_WORDS_H
#define EVENER_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include <evener/facts.h>

/* Starts zeroed. `items` ends in NULL once there is a word, as execvp wants. */
typedef struct {
    size_t count;
    char **items;
    bool incomplete; /* memory ran out, so a word is missing */
} evener_words;

/* Appends one word, formatted as by printf. Check `incomplete` once, after the last. */
__attribute__((format(printf, 2, 3))) void evener_words_add(evener_words *words, const char *format, ...);
/* `more` is NULL or ends in NULL. */
void evener_words_extend(evener_words *words, char *const more[]);
void evener_words_append(evener_words *words, const evener_words *more);
/* A routine gives its command as the values of facts. */
void evener_words_add_values(evener_words *words, const evener_facts *facts);
bool evener_words_equal(const evener_words *a, const evener_words *b);
void evener_words_free(evener_words *words);

/* Where a word stands in a list, which is NULL or ends in NULL, by strcmp or strcasecmp; -1 if nowhere. */
int evener_position(const char *word, const char *const list[], int (*compare)(const char *, const char *));

#define evener_is_one_of(word, ...) (evener_position((word), (const char *const[]){__VA_ARGS__, NULL}, strcmp) >= 0)

/* Appends the words of a line, reading quotes, backslashes, # comments, $NAME, ${NAME} and ~ as a shell does. A
 * variable's value stays within its word, and one that is not set is an error. Nothing is run. */
evener_status evener_words_split(const char *line, evener_words *words, evener_error *error);

#endif
