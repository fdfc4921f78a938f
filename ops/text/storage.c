/* A tensor's storage as text. */
#include "ops/storage.h"
#include "ops/memory_log.h"

char *rill_storage_text(rill_tensor *t)
{
    rill_storage storage = {0};
    char allocation[BRIDGE_ALLOCATION_TEXT_SIZE];
    if (tensor_check(t, __func__) || storage_inspect(t, &storage, allocation, __func__))
        return NULL;
    struct text text = {__func__};
    write_tensor_type(&text, tensor_stored(t));
    if (storage.initialized) {
        text_put(&text, " ");
        text_put(&text, allocation);
    }
    return text_finish(&text);
}
