#include "runtime/rates.h"

#include <string.h>

static const struct {
    const char *key;
    size_t offset;
} fields[] = {{"rate.product", offsetof(evener_rates, product)},
              {"rate.half-side", offsetof(evener_rates, half_side)},
              {"rate.half-depth", offsetof(evener_rates, half_depth)},
              {"rate.latency", offsetof(evener_rates, latency)},
              {"rate.upload", offsetof(evener_rates, upload)},
              {"rate.download", offsetof(evener_rates, download)},
              {"rate.column", offsetof(evener_rates, column)},
              {"rate.memory", offsetof(evener_rates, memory)},
              {"rate.grain", offsetof(evener_rates, grain)},
              {"rate.int8-product", offsetof(evener_rates, int8_product)},
              {"rate.int8-half-side", offsetof(evener_rates, int8_half_side)},
              {"rate.int8-half-depth", offsetof(evener_rates, int8_half_depth)}};

/* For models from before rate.column was measured: the value that their times were predicted with. */
static const double released_column = 1.4e-7;

enum { CPU_FIELDS = 4, FIELDS = sizeof fields / sizeof *fields };

double evener_rates_seconds(const evener_rates *rates, const evener_shape *shape)
{
    return rates->latency + evener_flops(shape) / rates->product * (1 + rates->half_side / (double)shape->m) *
                                (1 + rates->half_side / (double)shape->n) * (1 + rates->half_depth / (double)shape->k);
}

double evener_rates_int8_seconds(const evener_rates *rates, const evener_shape *shape)
{
    const evener_rates int8 = {rates->int8_product, rates->int8_half_side, rates->int8_half_depth, .latency = 0};

    return evener_rates_seconds(&int8, shape);
}

bool evener_rates_suffice(const evener_rates *rates, const evener_device *device, evener_type type)
{
    return rates->product > 0 && evener_rates_of_gpu(rates) == evener_device_is_gpu(device) &&
           (rates->int8_product > 0 || !device->arithmetic || evener_is_single(type));
}

evener_status evener_rates_store(const evener_rates *rates, evener_facts *facts, evener_error *error)
{
    evener_status status = EVENER_OK;

    for (size_t i = 0; i < FIELDS && !status; i++) {
        const double value = *(const double *)((const char *)rates + fields[i].offset);
        if (value > 0)
            status = evener_facts_set(facts, error, fields[i].key, "%.5g", value);
    }
    return status;
}

evener_status evener_rates_load(const evener_facts *facts, evener_rates *rates, evener_error *error)
{
    evener_status status = EVENER_OK;

    *rates = (evener_rates){0};
    const size_t count = evener_facts_get(facts, "rate.memory") ? FIELDS : CPU_FIELDS;
    rates->column = count == FIELDS ? released_column : 0;
    for (size_t i = 0; i < count && !status; i++)
        status = evener_facts_real(facts, fields[i].key, (double *)((char *)rates + fields[i].offset), error);
    if (!status && evener_rates_of_gpu(rates) &&
        !(rates->upload > 0 && rates->download > 0 && rates->grain >= 1 && rates->grain <= 4096 &&
          rates->memory < 0x1p60))
        return evener_fail(error, EVENER_BAD_INPUT,
                           "rate.memory needs sensible rate.upload, rate.download and rate.grain; run builder again");
    /* A model that names no arithmetic is of native arithmetic, whatever the suboption's default. */
    if (status || count == CPU_FIELDS || !evener_facts_get(facts, "arithmetic"))
        return status;
    const char *options = evener_facts_get(facts, "suboptions");
    status = evener_arithmetic_of(facts, &rates->arithmetic, error);
    rates->arithmetic = evener_arithmetic_in_effect(rates->arithmetic, options && strstr(options, "mem="));
    return status;
}
