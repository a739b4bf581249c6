#include "evener/scratch.h"

#include <stdlib.h>

#include "base/file.h"

evener_status scratch_make(const char *parent, char folder[PATH_MAX], evener_error *error)
{
    char absolute[PATH_MAX];
    const char *temporary = getenv("TMPDIR");
    evener_status status = parent ? evener_make_folders(parent, error) : EVENER_OK;

    if (!parent)
        parent = temporary && *temporary ? temporary : "/tmp";
    if (!status && !realpath(parent, absolute))
        return evener_file_error(error, parent);
    if (status || (status = evener_path(folder, error, "%s/evener-XXXXXX", absolute)))
        return status;
    return mkdtemp(folder) ? EVENER_OK : evener_file_error(error, folder);
}
