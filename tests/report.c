#include "tests/report.h"

json_t *report;

void make_report(void)
{
    stop();
    report_on("run.json");
}

void report_on(const char *files)
{
    EXPECT_THAT(run("rill report %s --json", files) == 0, "%s", errors);
    json_error_t error;
    json_decref(report);
    EXPECT_THAT(report = json_loads(out, 0, &error), "%s", error.text);
}

double figure(const json_t *object, const char *key)
{
    EXPECT_THAT(json_is_number(json_object_get(object, key)), "no %s in %.2000s", key, out);
    return json_number_value(json_object_get(object, key));
}

const char *words(const json_t *object, const char *key)
{
    EXPECT_THAT(json_is_string(json_object_get(object, key)), "no %s in %.2000s", key, out);
    return json_string_value(json_object_get(object, key));
}

const json_t *entry_in(const char *list, const char *key, const char *value)
{
    const json_t *entry;
    for (size_t i = 0; (entry = json_array_get(json_object_get(report, list), i)); i++)
        if (!strcmp(words(entry, key), value))
            break;
    return entry;
}

const char *critical_path(void)
{
    static char names[2048];
    const json_t *path = json_object_get(report, "critical_path");
    *names = '\0';
    for (size_t i = 0, used = 0; i < json_array_size(path) && used < sizeof names; i++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s ",
                                 words(json_array_get(path, i), "name"));
    return names;
}

TASK(nap)
{
    sleep_ms(*(double *)arg);
    return RILL_OK;
}

void submit_nap(rill_group *to, const char *name, double milliseconds, rill_data *data,
                uint32_t mode)
{
    OK(rill_submit(to, RILL_TASK(.name = name, .cpu = nap, .arg = &milliseconds,
                                 .arg_size = sizeof milliseconds,
                                 .access = &(rill_access){data, mode}, .n_access = data != NULL)));
}
