#include "base/words.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/array.h"

#define BLANKS " \t"

void evener_words_add(evener_words *words, const char *format, ...)
{
    va_list arguments;
    char *word;

    if (!evener_grow(words->items, words->count + 1)) {
        words->incomplete = true;
        return;
    }
    va_start(arguments, format);
    if (vasprintf(&word, format, arguments) < 0)
        words->incomplete = true;
    else
        words->items[words->count++] = word;
    va_end(arguments);
    words->items[words->count] = NULL;
}

void evener_words_extend(evener_words *words, char *const more[])
{
    for (; more && *more; more++)
        evener_words_add(words, "%s", *more);
}

void evener_words_append(evener_words *words, const evener_words *more)
{
    for (size_t i = 0; i < more->count; i++)
        evener_words_add(words, "%s", more->items[i]);
    words->incomplete |= more->incomplete;
}

void evener_words_add_values(evener_words *words, const evener_facts *facts)
{
    for (size_t i = 0; i < facts->count; i++)
        evener_words_add(words, "%s", facts->items[i].value);
}

bool evener_words_equal(const evener_words *a, const evener_words *b)
{
    bool same = a->count == b->count;

    for (size_t i = a->count; same && i-- > 0;)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

void evener_words_free(evener_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (evener_words){0};
}

int evener_position(const char *word, const char *const list[], int (*compare)(const char *, const char *))
{
    for (int i = 0; list && list[i]; i++)
        if (compare(word, list[i]) == 0)
            return i;
    return -1;
}

/* *text is just past the dollar sign, and is moved past the variable. */
static evener_status expand(const char **text, FILE *word, evener_error *error)
{
    bool braced = **text == '{';
    const char *start = *text + braced, *end = start;
    char name[256];

    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (end == start || end - start >= (ptrdiff_t)sizeof name || (braced && *end != '}'))
        return evener_fail(error, EVENER_BAD_INPUT, "cannot expand $%.40s: only $NAME and ${NAME} are understood",
                           *text);
    snprintf(name, sizeof name, "%.*s", (int)(end - start), start);

    const char *value = getenv(name);
    if (!value)
        return evener_fail(error, EVENER_BAD_INPUT, "the variable %s is not set", name);
    fputs(value, word);
    *text = end + braced;
    return EVENER_OK;
}

static evener_status copy_word(const char **text, FILE *word, evener_error *error)
{
    evener_status status = EVENER_OK;
    char quote = '\0';

    if (**text == '~' && strchr("/" BLANKS, (*text)[1])) {
        status = expand(&(const char *){"HOME"}, word, error);
        ++*text;
    }
    while (!status && **text && (quote || !strchr(BLANKS, **text))) {
        char c = *(*text)++;
        if (c == quote)
            quote = '\0';
        else if (!quote && (c == '\'' || c == '"'))
            quote = c;
        else if (c == '$' && quote != '\'')
            status = expand(text, word, error);
        else if (c == '\\' && !**text)
            status = evener_fail(error, EVENER_BAD_INPUT, "a line cannot be continued with \\; join the lines");
        else if (c == '\\' && (!quote || (quote == '"' && strchr("\"$\\", **text))))
            fputc(*(*text)++, word);
        else
            fputc(c, word);
    }
    if (!status && quote)
        return evener_fail(error, EVENER_BAD_INPUT, "the quote %c is not closed", quote);
    return status;
}

evener_status evener_words_split(const char *line, evener_words *words, evener_error *error)
{
    evener_status status = EVENER_OK;

    while (line += strspn(line, BLANKS), !status && *line && *line != '#' && !words->incomplete) {
        const char *start = line;
        char *word = NULL;
        size_t length;
        FILE *stream = open_memstream(&word, &length);
        if (!stream)
            return evener_no_memory(error);
        status = copy_word(&line, stream, error);
        if (fclose(stream) != 0)
            words->incomplete = true;
        else if (*word || *start != '$')
            evener_words_add(words, "%s", word);
        free(word);
    }
    return words->incomplete ? evener_no_memory(error) : status;
}
